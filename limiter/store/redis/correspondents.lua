-- This loads, changes and saves one owner's correspondents, as CorrespondentTable does in C++. Times here are seconds,
-- numbers are little-endian, and a pair is as limiter/store/correspondents.hpp describes it.
--
-- Format 2 is a hash, so that a message reads only the buckets of its own recipients:
--   "head": the owner's secret (16 bytes), and in 4 bytes each for how long pairs are remembered, the number of buckets,
--     the number of pairs, the newest last mail, and when lapsed pairs were last dropped
--   "0", "1" and so on: the pairs whose hash, by its low two bytes, leaves that remainder
--
-- Format 1 is one string: the secret, for how long pairs are remembered, and the pairs. It is read while the owner has
-- no key in format 2, and then left to expire. A node's copy is passed to and from the script in that form too.
local OWNER_HEAD, PAIR, PAIR_SIZE, FIRST_PAIR = '<c16I4I4I4I4I4', '<c5I4I3', 12, 21
local STEPS_IN_MEMORY, GREATEST_AGE, MOST_IN_BUCKET = 180, 2 ^ 24 - 1, 128
local this_second = math.floor(now / 1e6)

local function bucket_number(owner, hash)
  return struct.unpack('<I2', hash) % owner.bucket_count
end

local function bucket_at(owner, number)
  owner.buckets[number] = owner.buckets[number] or redis.call('HGET', owner.key, number) or ''
  return owner.buckets[number]
end

local function put_bucket(owner, number, text)
  owner.count = owner.count + (#text - #bucket_at(owner, number)) / PAIR_SIZE
  owner.buckets[number], owner.changed[number] = text, true
end

-- Appends the pairs in the text to the list, but for those that have lapsed.
local function list_pairs(owner, text, list)
  for position = 1, #text, PAIR_SIZE do
    if struct.unpack('<I4', text, position + 5) >= owner.lapsed_before then
      list[#list + 1] = text:sub(position, position + PAIR_SIZE - 1)
    end
  end
  return list
end

local function all_pairs(owner)
  local list = {}
  for number = 0, owner.bucket_count - 1 do list_pairs(owner, bucket_at(owner, number), list) end
  return list
end

-- Appends each pair of the list to its bucket.
local function add_pairs(owner, list)
  local added = {}
  for _, pair in ipairs(list) do
    local number = bucket_number(owner, pair)
    added[number] = added[number] or {bucket_at(owner, number)}
    table.insert(added[number], pair)
    owner.newest = math.max(owner.newest, (struct.unpack('<I4', pair, 6)))
  end
  for number, pieces in pairs(added) do put_bucket(owner, number, table.concat(pieces)) end
end

-- Replaces all pairs, in as many buckets as suit them.
local function set_pairs(owner, list)
  owner.bucket_count, owner.count, owner.newest, owner.swept = 1, 0, 0, this_second
  owner.buckets, owner.changed = {}, {}
  while owner.bucket_count * MOST_IN_BUCKET < #list do owner.bucket_count = 2 * owner.bucket_count end
  for number = 0, owner.bucket_count - 1 do owner.buckets[number], owner.changed[number] = '', true end
  add_pairs(owner, list)
end

-- Takes the call's next owner. `secret` is for one that has none yet.
local function load_owner(secret, memory)
  local owner = {key = table.remove(owner_keys), old_key = table.remove(owner_keys), buckets = {}, changed = {}}
  local head, old_pairs = redis.call('HGET', owner.key, 'head'), nil
  if head then
    owner.secret, owner.kept_for, owner.bucket_count, owner.count, owner.newest, owner.swept =
        struct.unpack(OWNER_HEAD, head)
  else
    local text = redis.call('GET', owner.old_key) or secret .. struct.pack('<I4', memory or 0)
    owner.secret, owner.kept_for = struct.unpack('<c16I4', text)
    old_pairs = text:sub(FIRST_PAIR)
  end
  owner.stored_buckets, owner.memory = owner.bucket_count or 0, memory or owner.kept_for
  owner.lapsed_before = this_second - math.min(owner.memory, owner.kept_for)
  if old_pairs then set_pairs(owner, list_pairs(owner, old_pairs, {})) end
  return owner
end

local function save_owner(owner, even_if_full)
  if owner.count == 0 then return redis.call('DEL', owner.key, owner.old_key) end
  store(even_if_full, 'HSET', owner.key, 'head',
    struct.pack(OWNER_HEAD, owner.secret, owner.memory, owner.bucket_count, owner.count, owner.newest, owner.swept))
  for number in pairs(owner.changed) do redis.call('HSET', owner.key, number, owner.buckets[number]) end
  for number = owner.bucket_count, owner.stored_buckets - 1 do redis.call('HDEL', owner.key, number) end
  expire_after(owner.key, (owner.newest + owner.memory - this_second) * 1e6)
end

local function hash_of(owner, address)
  return struct.pack('<I5', tonumber(redis.sha1hex(owner.secret .. struct.pack('<d', address)):sub(1, 10), 16))
end

-- Returns the times of the pair's first and last mail, or nil if it has lapsed. If the owner has the pair at all, its
-- position in its bucket follows.
local function find_pair(owner, hash)
  local text = bucket_at(owner, bucket_number(owner, hash))
  local position = text:find(hash, 1, true)
  while position and position % PAIR_SIZE ~= 1 do position = text:find(hash, position + 1, true) end
  if not position then return nil end
  local _, last, age = struct.unpack(PAIR, text, position)
  if last < owner.lapsed_before then return nil, nil, position end
  return last - age, last, position
end

local function remove_pair(owner, hash, position)
  local number = bucket_number(owner, hash)
  local text = bucket_at(owner, number)
  put_bucket(owner, number, text:sub(1, position - 1) .. text:sub(position + PAIR_SIZE))
end

-- Returns the list without its oldest pairs, so that this many stay.
local function newest_pairs(list, staying)
  local lasts, kept = {}, {}
  for i, pair in ipairs(list) do lasts[i] = struct.unpack('<I4', pair, 6) end
  local sorted = {}
  for i = 1, #lasts do sorted[i] = lasts[i] end
  table.sort(sorted)
  local oldest_kept = sorted[#list - staying + 1]
  for i, pair in ipairs(list) do
    if lasts[i] > oldest_kept then kept[#kept + 1] = pair end
  end
  for i = #list, 1, -1 do
    if lasts[i] == oldest_kept and #kept < staying then kept[#kept + 1] = list[i] end
  end
  return kept
end

-- Takes the pairs that the contacts, each a hash and a time, change out of the owner. Returns those and the new ones,
-- as they are to be.
local function pairs_changed_by(owner, contacts)
  local changed, step = {}, math.floor(owner.memory / STEPS_IN_MEMORY)
  for _, contact in ipairs(contacts) do
    local hash, second = contact[1], math.min(contact[2], this_second)
    local first, last, position
    if changed[hash] then first, last = unpack(changed[hash]) else first, last, position = find_pair(owner, hash) end
    local is_later = not last or second > last + step
    if second + owner.memory >= this_second and (is_later or second < first) then
      if position then remove_pair(owner, hash, position) end
      changed[hash] = {math.min(first or second, second), is_later and second or last}
    end
  end
  local list = {}
  for hash, times in pairs(changed) do
    list[#list + 1] = struct.pack(PAIR, hash, times[2], math.min(times[2] - times[1], GREATEST_AGE))
  end
  return list
end

-- Returns whether anything is new. All pairs are read only when they have doubled, when a sixteenth must be dropped, or
-- once in each step of the memory.
local function learn(owner, contacts, most)
  if #contacts == 0 then return false end
  local changed = pairs_changed_by(owner, contacts)
  if #changed == 0 and owner.memory == owner.kept_for and not next(owner.changed) then return false end
  local count = owner.count + #changed
  if count > math.min(most, owner.bucket_count * MOST_IN_BUCKET) or owner.memory ~= owner.kept_for or
      math.abs(this_second - owner.swept) > owner.memory / STEPS_IN_MEMORY then
    local list = all_pairs(owner)
    for _, pair in ipairs(changed) do list[#list + 1] = pair end
    set_pairs(owner, #list > most and newest_pairs(list, most - math.floor(most / 16)) or list)
  else
    add_pairs(owner, changed)
  end
  save_owner(owner)
  return true
end

-- Returns the owner in format 1, or '' if it has no pairs.
local function copy_of(owner)
  local list = table.concat(all_pairs(owner))
  return list == '' and '' or owner.secret .. struct.pack('<I4', owner.kept_for) .. list
end

-- Merges a node's copy into the call's next owner. Hashes under different secrets cannot be merged, so then the longer
-- list stays.
local function restore_owner(copy)
  local secret, memory = struct.unpack('<c16I4', copy)
  local owner = load_owner(secret, memory)
  local list = list_pairs(owner, copy:sub(FIRST_PAIR), {})
  if owner.secret ~= secret or owner.count == 0 then
    if #list <= owner.count then return end
    owner.secret = secret
    set_pairs(owner, list)
    return save_owner(owner)
  end
  local contacts = {}
  for _, pair in ipairs(list) do
    local hash, last, age = struct.unpack(PAIR, pair)
    contacts[#contacts + 1] = {hash, last}
    contacts[#contacts + 1] = {hash, math.max(last - age, this_second - owner.memory)}
  end
  learn(owner, contacts, math.huge)
end

-- Forgets the pairs whose first mail was no earlier than `since`, of the set of hashes `among` or else of all. Returns
-- how many.
local function forget(owner, since, among)
  local forgotten = 0
  for hash in pairs(among or {}) do
    local first, _, position = find_pair(owner, hash)
    if first and first >= since then
      remove_pair(owner, hash, position)
      forgotten = forgotten + 1
    end
  end
  if not among then
    local list, kept = all_pairs(owner), {}
    for _, pair in ipairs(list) do
      local _, last, age = struct.unpack(PAIR, pair)
      if last - age < since then kept[#kept + 1] = pair end
    end
    forgotten = #list - #kept
    set_pairs(owner, kept)
  end
  if forgotten > 0 then
    save_owner(owner, true)
    if not among then redis.call('DEL', owner.old_key) end
  end
  return forgotten
end

