-- This loads, changes and saves one owner's correspondents, as CorrespondentTable does in C++. Times here are seconds.
--
-- Format 1 is one string: the owner's secret (16 bytes), for how long its pairs are remembered (4 bytes), and the pairs,
-- as limiter/store/correspondents.hpp describes them. They are little-endian, and in the order of their last mail.
local PAIR, PAIR_SIZE, FIRST_PAIR = '<c5I4I3', 12, 21
local STEPS_IN_MEMORY, GREATEST_AGE = 180, 2 ^ 24 - 1
local this_second = math.floor(now / 1e6)

-- Returns the position of the first pair whose last mail was after this time.
local function pair_after(text, time)
  local low, high = 0, (#text + 1 - FIRST_PAIR) / PAIR_SIZE
  while low < high do
    local middle = math.floor((low + high) / 2)
    if struct.unpack('<I4', text, FIRST_PAIR + middle * PAIR_SIZE + 5) > time then high = middle else low = middle + 1 end
  end
  return FIRST_PAIR + low * PAIR_SIZE
end

-- `secret` is for an owner that has none yet. The pairs before `first` have lapsed.
local function load_owner(secret, memory)
  local text = redis.call('GET', owner_key) or secret .. struct.pack('<I4', memory or 0)
  local kept_for = struct.unpack('<I4', text, 17)
  return {text = text, secret = text:sub(1, 16), memory = memory or kept_for, kept_for = kept_for,
    first = pair_after(text, this_second - math.min(memory or kept_for, kept_for) - 1)}
end

local function save_owner(owner, pairs_in_order, even_if_full)
  if pairs_in_order == '' then return redis.call('DEL', owner_key) end
  local newest = struct.unpack('<I4', pairs_in_order, #pairs_in_order - PAIR_SIZE + 6)
  save(owner_key, owner.secret .. struct.pack('<I4', owner.memory) .. pairs_in_order, 'PXAT',
    (newest + owner.memory + 1) * 1e6, even_if_full)
end

local function hash_of(owner, address)
  return struct.pack('<I5', tonumber(redis.sha1hex(owner.secret .. struct.pack('<d', address)):sub(1, 10), 16))
end

-- A search is quicker for a few addresses, and an index for many.
local function find_pair(owner, hash)
  owner.searches = (owner.searches or 0) + 1
  if owner.searches == 500 then
    owner.index = {}
    for position = owner.first, #owner.text, PAIR_SIZE do owner.index[owner.text:sub(position, position + 4)] = position end
  end
  if owner.index then return owner.index[hash] end
  local position = owner.text:find(hash, owner.first, true)
  while position and (position - FIRST_PAIR) % PAIR_SIZE ~= 0 do position = owner.text:find(hash, position + 1, true) end
  return position
end

-- Returns the pairs that the contacts, each a hash and a time, add or change.
local function pairs_changed_by(owner, contacts)
  local by_hash, changed = {}, {}
  for _, contact in ipairs(contacts) do
    local hash, second = contact[1], math.min(contact[2], this_second)
    if second + owner.memory >= this_second then
      local pair = by_hash[hash] or {hash = hash, position = find_pair(owner, hash), first = second, last = second}
      if pair.position and not by_hash[hash] then
        local _, last, age = struct.unpack(PAIR, owner.text, pair.position)
        pair.first, pair.last = last - age, last
      end
      by_hash[hash] = pair
      local is_later = second > pair.last + math.floor(owner.memory / STEPS_IN_MEMORY)
      if (is_later or second < pair.first or not pair.position) and not pair.is_changed then
        changed[#changed + 1], pair.is_changed = pair, true
      end
      pair.first, pair.last = math.min(pair.first, second), is_later and second or pair.last
    end
  end
  return changed
end

-- Returns whether anything is new.
local function learn(owner, contacts, most)
  local edits = {}
  for _, pair in ipairs(pairs_changed_by(owner, contacts)) do
    local age = math.min(pair.last - pair.first, GREATEST_AGE)
    edits[#edits + 1] = {position = math.max(pair_after(owner.text, pair.last), owner.first), order = pair.last,
      put = struct.pack(PAIR, pair.hash, pair.last, age), cut = 0}
    if pair.position then edits[#edits + 1] = {position = pair.position, order = math.huge, put = '', cut = PAIR_SIZE} end
  end
  if #edits == 0 and (#contacts == 0 or owner.memory == owner.kept_for) then return false end
  table.sort(edits, function(a, b) return a.position < b.position or (a.position == b.position and a.order < b.order) end)
  local pieces, from = {}, owner.first
  for _, edit in ipairs(edits) do
    pieces[#pieces + 1] = owner.text:sub(from, edit.position - 1) .. edit.put
    from = edit.position + edit.cut
  end
  pieces[#pieces + 1] = owner.text:sub(from)
  local all = table.concat(pieces)
  save_owner(owner, #all <= most * PAIR_SIZE and all or all:sub((math.floor(most / 16) - most) * PAIR_SIZE))
  return true
end

-- Merges a node's copy of the owner's value into Redis's. Hashes under different secrets cannot be merged, so then the
-- longer value stays.
local function restore_owner(copy)
  local owner = load_owner(copy:sub(1, 16), (struct.unpack('<I4', copy, 17)))
  if owner.secret ~= copy:sub(1, 16) or #owner.text < FIRST_PAIR then
    owner.secret = copy:sub(1, 16)
    if #copy > #owner.text then save_owner(owner, copy:sub(FIRST_PAIR)) end
  elseif owner.text ~= copy then
    local contacts = {}
    for position = FIRST_PAIR, #copy, PAIR_SIZE do
      local hash, last, age = struct.unpack(PAIR, copy, position)
      contacts[#contacts + 1] = {hash, last}
      contacts[#contacts + 1] = {hash, math.max(last - age, this_second - owner.memory)}
    end
    learn(owner, contacts, math.huge)
  end
end

-- `among` is a set of hashes, or nil for all. Returns how many are forgotten.
local function forget(owner, since, among)
  local kept, forgotten = {}, 0
  for position = owner.first, #owner.text, PAIR_SIZE do
    local hash, last, age = struct.unpack(PAIR, owner.text, position)
    if last - age >= since and (not among or among[hash]) then
      forgotten = forgotten + 1
    else
      kept[#kept + 1] = owner.text:sub(position, position + PAIR_SIZE - 1)
    end
  end
  if forgotten > 0 then save_owner(owner, table.concat(kept), true) end
  return forgotten
end

