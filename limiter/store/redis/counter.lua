-- This loads, changes and saves one counter, as Window and Counter do in C++. Times are microseconds. Every number is a
-- little-endian double, which is exact up to 2^53. Amounts are {count, recipients, size, total_size}.
--
-- Format 1 is one string:
--   the period, the sum of all slots (4 numbers), and how many backlog flags follow
--   for each node whose mail waits: node, lapse, arrival of its newest mail, since when its first has been in line,
--     and when that is due
--   for each slot, oldest first: its last charge, and its amounts (4 numbers)

local HEAD, HEAD_SIZE = '<dddddd', 48
local ROW, ROW_SIZE = '<ddddd', 40

local function slot_at(counter, position)
  local last, a, b, c, d = struct.unpack(ROW, counter.slots, position)
  return last, {a, b, c, d}
end

-- Puts a slot in place of `replaced` bytes.
local function put_slot(counter, position, replaced, last, amounts)
  counter.slots = counter.slots:sub(1, position - 1) .. struct.pack(ROW, last, unpack(amounts)) ..
      counter.slots:sub(position + replaced)
end

-- Whether a stored period is that of a window until a boundary: see window_shape.hpp.
local function has_boundary(period)
  return period % 1000 == 1
end

-- Redis's clock has been set back. A charge in the future then counts from now, or not at all if it is for a period of
-- the calendar that has not begun.
local function follow_clock_back(counter, now)
  counter.changed = true
  if has_boundary(counter.period) then counter.slots, counter.used = '', {0, 0, 0, 0} end
  for position = 1, #counter.slots, ROW_SIZE do
    local last, amounts = slot_at(counter, position)
    if last > now then put_slot(counter, position, ROW_SIZE, now, amounts) end
  end
end

local function load_counter(key, now, period)
  local counter = {key = key, period = period or 0, used = {0, 0, 0, 0}, flags = {}, slots = ''}
  local text = redis.call('GET', key)
  if not text then return counter end

  local stored_period, a, b, c, d, flags = struct.unpack(HEAD, text)
  counter.period = period or stored_period
  local position = HEAD_SIZE + 1
  for _ = 1, flags do
    local node, lapse, newest, oldest, due = struct.unpack(ROW, text, position)
    if lapse > now then counter.flags[node] = {lapse = lapse, newest = newest, oldest = oldest, due = due} end
    position = position + ROW_SIZE
  end
  if counter.period ~= stored_period and (has_boundary(counter.period) or has_boundary(stored_period)) then
    return counter
  end
  while position < #text do
    local last, count, recipients, size, total_size = struct.unpack(ROW, text, position)
    if last > now - counter.period then break end
    a, b, c, d = a - count, b - recipients, c - size, d - total_size
    position = position + ROW_SIZE
  end
  counter.used = {a, b, c, d}
  counter.slots = text:sub(position)
  if #counter.slots > 0 and slot_at(counter, #counter.slots - ROW_SIZE + 1) > now + 60e6 then
    follow_clock_back(counter, now)
  end
  return counter
end

-- Runs a command that needs memory.
local function store(even_if_full, command, key, ...)
  if even_if_full then
    local result = redis.pcall(command, key, ...)
    if type(result) ~= 'table' or not result.err then return end
    -- A full Redis refuses only a script's first write, and never one that deletes. This one finds nothing to delete.
    redis.pcall('HDEL', key, '')
  end
  redis.call(command, key, ...)
end

local function milliseconds_of(microseconds)
  return string.format('%d', math.ceil(microseconds / 1000))
end

-- For a key that is no string. What it holds says when it lapses, so the expiry only frees the memory, a minute later.
local function expire_after(key, microseconds)
  redis.call('PEXPIRE', key, milliseconds_of(microseconds + 60e6))
end

-- `expiry` is PX or PXAT.
local function save(key, value, expiry, microseconds, even_if_full)
  store(even_if_full, 'SET', key, value, expiry, milliseconds_of(microseconds))
end

local function save_counter(counter, now, even_if_full)
  local expiry, flags = 0, {}
  if #counter.slots > 0 then expiry = slot_at(counter, #counter.slots - ROW_SIZE + 1) + counter.period end
  for node, flag in pairs(counter.flags) do
    flags[#flags + 1] = struct.pack(ROW, node, flag.lapse, flag.newest, flag.oldest, flag.due)
    expiry = math.max(expiry, flag.lapse)
  end
  if expiry <= now then return redis.call('DEL', counter.key) end
  local used = counter.used
  local head = struct.pack(HEAD, counter.period, used[1], used[2], used[3], used[4], #flags)
  save(counter.key, head .. table.concat(flags) .. counter.slots, 'PXAT', expiry, even_if_full)
end

-- The position of the first slot that was last charged at or after this time.
local function slot_from(counter, time)
  local position = #counter.slots + 1
  while position > 1 and struct.unpack('<d', counter.slots, position - ROW_SIZE) >= time do
    position = position - ROW_SIZE
  end
  return position
end

local function add_charge(counter, at, precision, cost)
  local start = at - math.fmod(at, precision)
  local position = slot_from(counter, start)
  local last, amounts, replaced = at, {0, 0, 0, 0}, 0
  if position < #counter.slots and struct.unpack('<d', counter.slots, position) < start + precision then
    last, amounts = slot_at(counter, position)
    replaced = ROW_SIZE
  end
  for metric = 1, 4 do
    amounts[metric] = amounts[metric] + cost[metric]
    counter.used[metric] = counter.used[metric] + cost[metric]
  end
  put_slot(counter, position, replaced, math.max(last, at), amounts)
  counter.changed = true
end

-- Adds what the slot lacks of these amounts, if anything.
local function raise_slot(counter, at, precision, amounts)
  local start = at - math.fmod(at, precision)
  local position = slot_from(counter, start)
  if position < #counter.slots and struct.unpack('<d', counter.slots, position) < start + precision then
    local _, present = slot_at(counter, position)
    for metric = 1, 4 do amounts[metric] = math.max(amounts[metric] - present[metric], 0) end
  end
  if math.max(unpack(amounts)) > 0 then add_charge(counter, at, precision, amounts) end
end

local function remove_charge(counter, at, precision, cost)
  local position = slot_from(counter, at)
  if position > #counter.slots then return end
  local last, amounts = slot_at(counter, position)
  if last >= at - math.fmod(at, precision) + precision then return end
  for metric = 1, 4 do
    local taken = math.min(amounts[metric], cost[metric])
    amounts[metric] = amounts[metric] - taken
    counter.used[metric] = counter.used[metric] - taken
  end
  put_slot(counter, position, ROW_SIZE, last, amounts)
end

local function first_excess(used, cost, limits)
  for metric = 1, 4 do
    if cost[metric] > 0 and used[metric] + cost[metric] > limits[metric] then return metric end
  end
end

-- The time up to which slots must lapse for the cost to fit; nil if it fits now, or never will.
local function obstacle_to(counter, cost, limits)
  if first_excess({0, 0, 0, 0}, cost, limits) then return nil end
  local left, obstacle = {unpack(counter.used)}, nil
  for position = 1, #counter.slots, ROW_SIZE do
    if not first_excess(left, cost, limits) then break end
    local last, amounts = slot_at(counter, position)
    for metric = 1, 4 do left[metric] = left[metric] - amounts[metric] end
    obstacle = last
  end
  return obstacle
end
