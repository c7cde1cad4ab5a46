-- The operations, and the end of the script, which runs one and saves what it has changed. Nothing is written before
-- all has been read and worked out.

local position = FIRST_ARGUMENT
local function read(count)
  local from = position
  position = position + 8 * count
  return struct.unpack('<' .. string.rep('d', count), ARGV[2], from)
end

local reply = {}
local function write(...)
  reply[#reply + 1] = struct.pack('<' .. string.rep('d', select('#', ...)), ...)
end
write(now)

local counters = {}
local function counter_at(key, period)
  counters[key] = counters[key] or load_counter(key, now, period)
  return counters[key]
end

-- Returns nil for none.
local function read_values()
  local values
  for _ = 1, read(1) do
    values = values or {}
    values[read(1)] = true
  end
  return values
end

local function read_second()
  return math.floor(read(1) / 1e6)
end

-- Returns the owner, and the most pairs that it may have.
local function read_owner()
  local secret = ARGV[2]:sub(position, position + 15)
  position = position + 16
  return load_owner(secret, read_second()), (read(1))
end

local function read_hashes(owner)
  local hashes = {}
  for _ = 1, read(1) do hashes[hash_of(owner, (read(1)))] = true end
  return hashes
end

local function read_claim(request, i)
  local period, precision, a, b, c, d, role, recipients, dry_run, paid, has_turn = read(11)
  local strangers, known, distinct, dated = read(4)
  local claim = {index = i - 1, counter = counter_at(KEYS[i], period), precision = precision, limits = {a, b, c, d},
    role = role, recipients = recipients, dry_run = dry_run > 0, paid = paid > 0, has_turn = has_turn > 0, taken = 0,
    for_strangers = strangers > 0, for_known = known > 0, needs_groups = strangers + known < 2 or distinct > 0,
    date = dated > 0 and dated or now}
  if distinct > 0 then claim.counted, claim.charged, claim.new_values = values_in(claim.counter), {}, {} end
  claim.behind = behind(request, claim, node, now)
  if claim.counted and claim.behind and dated == 0 and has_waited_half_a_period(claim.counter, now) then
    claim.yields_until = obstacle_to(claim.counter, {0, 1, 0, 0}, claim.limits)
  end
  return claim
end

local function read_group(request)
  local recipients, address, held_strangers, held_known, refused_strangers, refused_known, claims = read(7)
  local hash = request.owner and hash_of(request.owner, address)
  local known = hash and find_pair(request.owner, hash)
  local group = {recipients = recipients, hash = hash, known = known, claims = {}, values = {}, passed = 0, blockers = {},
    held = (known and held_known or held_strangers) > 0, refused = (known and refused_known or refused_strangers) > 0}
  for _ = 1, claims do
    local index, value = read(2)
    local claim = request.claims[index + 1]
    if (known and claim.for_known) or (not known and claim.for_strangers) then
      group.claims[#group.claims + 1], group.values[#group.values + 1] = claim, value
    end
  end
  return group
end

local function read_request()
  local size, charge, arrived, queued, groups = read(5)
  local request = {size = size, charge = charge > 0, arrived = arrived, queued = queued > 0, claims = {}, groups = {}}
  for i = 1, #KEYS do request.claims[i] = read_claim(request, i) end
  if owner_key then
    request.owner, request.most = read_owner()
    request.learns = read(1) > 0 and request.charge
  end
  for i = 1, groups do request.groups[i] = read_group(request) end
  return request
end

local operations = {}
-- For how long the call's record is kept. It has none if it has changed nothing.
local longest_period

-- Only new mail is turned away by a full Redis. All else serves to drain the queue, which is what frees the memory.
local even_if_full = true

-- Returns the serial number of the last call that left a record under this call's key, and the record.
local function last_record()
  local record = redis.call('GET', record_key)
  return record and struct.unpack('<d', record) or 0, record
end

function operations.apply()
  local request = read_request()
  even_if_full = request.queued
  local refused = allot(request, now)
  write(refused and 1 or 0)
  for _, claim in ipairs(request.claims) do
    local counter, cost = claim.counter, cost_of(request, claim, refused and 0 or claim.taken)
    local used = counter.used
    write(used[1], used[2], used[3], used[4], next(counter.flags) and 1 or 0, cost[1], cost[2], cost[3], cost[4],
      claim.metric or -1, claim.wait or 0)
    if refused and claim.charged then claim.charged = {} end
    if request.charge and claim.charged and next(claim.charged) then add_values(counter, claim.date, claim.charged) end
    if request.charge and cost[2] > 0 then
      if not claim.charged then add_charge(counter, claim.date, claim.precision, cost) end
      keep_turn(request, claim, node, now)
      counter.changed = true
    end
  end
  local contacts = {}
  for _, group in ipairs(request.groups) do
    write(group.passed, group.known and 1 or 0, #group.blockers)
    if request.learns and group.passed > 0 then contacts[#contacts + 1] = {group.hash, this_second} end
    local sets_flags = request.arrived > 0 and is_only_paced(group)
    for _, claim in ipairs(group.blockers) do
      write(claim.index)
      if sets_flags then set_backlog_flag(request, claim, node, now) end
    end
  end
  for _, claim in ipairs(request.claims) do
    if claim.charged then
      for value in pairs(claim.charged) do write(value) end
      write(0)
    end
  end
  if request.learns and learn(request.owner, contacts, request.most) then longest_period = 3600e6 end
end

-- Refunds what the apply with the same serial number has charged, if it has run. Its own record then replaces that of
-- the apply, and has no charges.
function operations.undo()
  local last_serial, record = last_record()
  local FIRST_COST, CLAIM_SIZE = 8 * 8 + 1, 11 * 8
  if last_serial ~= serial or #record <= 16 then return end
  local at = struct.unpack('<d', record, 9)
  for i, key in ipairs(KEYS) do
    local counter, a, b, c, d = counter_at(key), struct.unpack('<dddd', record, FIRST_COST + (i - 1) * CLAIM_SIZE)
    local precision, distinct, dated = read(3)
    -- Values that share one date cannot be told apart, so they stay.
    if distinct > 0 and dated == 0 then remove_values(counter, at) end
    if distinct == 0 then remove_charge(counter, dated > 0 and dated or at, precision, {a, b, c, d}) end
    counter.changed = true
  end
  if not owner_key then return end
  local owner = read_owner()
  forget(owner, math.floor(at / 1e6), read_hashes(owner))
  longest_period = 3600e6
end

function operations.add()
  if last_record() >= serial then return end
  for _, key in ipairs(KEYS) do
    local period, at, precision, a, b, c, d = read(7)
    local counter, values = counter_at(key, period), read_values()
    if values then add_values(counter, at, values) else add_charge(counter, at, precision, {a, b, c, d}) end
    counter.changed = true
  end
end

function operations.refund()
  if last_record() >= serial then return end
  for _, key in ipairs(KEYS) do
    local at, precision, a, b, c, d = read(6)
    local counter, values = counter_at(key), read_values()
    if values then remove_values(counter, at, values) else remove_charge(counter, at, precision, {a, b, c, d}) end
    counter.changed = true
  end
end

function operations.reset()
  for _, key in ipairs(KEYS) do
    local counter = counter_at(key)
    counter.used, counter.slots, counter.changed = {0, 0, 0, 0}, '', true
  end
end

function operations.renew_backlog_flags()
  for _, key in ipairs(KEYS) do renew_backlog_flag(counter_at(key), node, now) end
end

function operations.clear_backlog_flags()
  for _, key in ipairs(KEYS) do clear_backlog_flag(counter_at(key), node, read(1), now) end
end

function operations.learn()
  local owner, most = read_owner()
  local contacts = {}
  for i = 1, read(1) do contacts[i] = {hash_of(owner, (read(1))), read_second()} end
  learn(owner, contacts, most)
end

function operations.forget()
  local owner = load_owner(string.rep(' ', 16))
  local since, is_among = read_second(), read(1)
  write(forget(owner, since, is_among > 0 and read_hashes(owner) or nil))
end

function operations.count_correspondents()
  local owner = read_owner()
  local since, known, gained, earliest = read_second(), 0, 0, this_second
  for at = owner.first, #owner.text, PAIR_SIZE do
    local _, last, age = struct.unpack(PAIR, owner.text, at)
    known, gained, earliest = known + 1, gained + (last - age >= since and 1 or 0), math.min(earliest, last - age)
  end
  write(known, gained, earliest)
end

-- Tells of each contact whether its address had been written to before its time.
function operations.known_before()
  local owner = read_owner()
  for _ = 1, read(1) do
    local at, second = find_pair(owner, hash_of(owner, (read(1)))), read_second()
    local _, last, age = 0, math.huge, 0
    if at then _, last, age = struct.unpack(PAIR, owner.text, at) end
    write(last - age < second and 1 or 0)
  end
end

-- Replies with the length and the value of each owner's key.
function operations.read_owners()
  for _, key in ipairs(KEYS) do
    local text = redis.call('GET', key) or ''
    write(#text)
    reply[#reply + 1] = text
  end
end

-- Is given the same, from a node's copy.
function operations.restore_owners()
  for _, key in ipairs(KEYS) do
    local length = read(1)
    owner_key, position = key, position + length
    restore_owner(ARGV[2]:sub(position - length, position - 1))
  end
end

-- The probe writes, because a replica or a full Redis still answers reads.
function operations.probe()
  redis.call('SET', KEYS[1], '', 'PX', 2000)
end

function operations.probe_generation()
  local seen_id, seen_probes, is_refilling = read(3)
  probe_generation(seen_id, seen_probes, is_refilling > 0)
end

operations[ARGV[1]]()
for _, counter in pairs(counters) do
  if counter.changed then
    save_counter(counter, now, even_if_full)
    longest_period = math.max(longest_period or 1e6, counter.period)
  end
end
local answer = table.concat(reply)
if record_key and longest_period then save_record(answer, longest_period) end
return generation_key and answer .. struct.pack(GENERATION, load_generation()) or answer
