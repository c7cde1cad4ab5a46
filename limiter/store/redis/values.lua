-- This keeps the different values of a distinct claim, as value_window.cpp does in C++. No step reads more than the
-- values of one message, however many the key has.
--
-- Format 2 is a sorted set beside the counter, which keeps only the backlog flags. A member is a value's digest. Its
-- score is twice the time of the last mail that had the value, and one more while only one message has had it, which
-- alone may be refunded. Format 1 had a slot in the counter for each value, with that mark as its count and the digest
-- as its total_size.

local function member_of(value)
  return struct.pack('<d', value)
end

local function take_over_slots(values, counter)
  for position = 1, #counter.slots, ROW_SIZE do
    local last, is_new, _, _, value = struct.unpack(ROW, counter.slots, position)
    store(true, 'ZADD', values.key, 'GT', 2 * last + is_new, member_of(value))
  end
  expire_after(values.key, counter.period)
  counter.slots, counter.used = '', {0, 0, 0, 0}
  save_counter(counter, now, true)
end

-- Takes the call's next key of values. Those that count have scores from `lowest` to `highest`. Until a boundary, all
-- charges of the period have one `date`.
local function load_values(counter, date)
  local values = {key = table.remove(value_keys), period = counter.period, scores = {},
    lowest = 2 * (now - counter.period + 1), highest = '+inf'}
  if #counter.slots > 0 then take_over_slots(values, counter) end
  if date and has_boundary(counter.period) then values.lowest, values.highest = 2 * date, 2 * date + 1 end
  return values
end

-- Returns how many count. If Redis's clock has been set back, those in the future then count from now.
local function count_values(values)
  local count = redis.call('ZCOUNT', values.key, values.lowest, values.highest)
  if count == 0 or has_boundary(values.period) then return count end
  for _, member in ipairs(redis.call('ZRANGE', values.key, 2 * (now + 60e6), '+inf', 'BYSCORE')) do
    store(true, 'ZADD', values.key, 2 * now, member)
  end
  return count
end

local function score_of(values, value)
  values.scores[value] = values.scores[value] or tonumber(redis.call('ZSCORE', values.key, member_of(value))) or 0
  return values.scores[value]
end

-- Returns the time of the value's last mail, or nil if it does not count.
local function last_use_of(values, value)
  local score = score_of(values, value)
  if score >= values.lowest and (values.highest == '+inf' or score <= values.highest) then return math.floor(score / 2) end
end

-- The time up to which values must lapse for this many new ones to fit; nil if they fit now, or never will.
local function obstacle_to_values(values, counted, wanted, limit)
  if wanted > limit or counted + wanted <= limit then return nil end
  local found = redis.call('ZRANGE', values.key, values.lowest, values.highest, 'BYSCORE', 'LIMIT',
    counted + wanted - limit - 1, 1, 'WITHSCORES')
  return math.floor(found[2] / 2)
end

-- `added` is a set of values.
local function add_values(values, at, added, even_if_full)
  for value in pairs(added) do
    local last = last_use_of(values, value)
    local score = last and 2 * math.max(last, at) or 2 * at + 1
    if score ~= values.scores[value] then store(even_if_full, 'ZADD', values.key, score, member_of(value)) end
    values.scores[value] = score
  end
  redis.call('ZREMRANGEBYSCORE', values.key, '-inf', values.lowest - 1)
  expire_after(values.key, values.period)
end

-- Removes those of the set `removed` that were new at that time, or without a set all that were.
local function remove_values(values, at, removed)
  if not removed then return redis.call('ZREMRANGEBYSCORE', values.key, 2 * at + 1, 2 * at + 1) end
  for value in pairs(removed) do
    if score_of(values, value) == 2 * at + 1 then redis.call('ZREM', values.key, member_of(value)) end
  end
end

