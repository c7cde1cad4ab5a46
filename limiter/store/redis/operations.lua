-- The operations, and the end of the script, which runs one and saves what it has changed. No charge is written before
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
  local period, precision, a, b, c, d, role, recipients, dry_run, paid, has_turn, strangers, known, distinct, date,
    since = read(16)
  local counter = counter_at(KEYS[i], period)
  local claim = {index = i - 1, counter = counter, used = counter.used, precision = precision, limits = {a, b, c, d},
    role = role, counts_all = role == REFUSING or role == METER, recipients = recipients, dry_run = dry_run > 0,
    paid = paid > 0, has_turn = has_turn > 0, taken = 0, for_strangers = strangers > 0, for_known = known > 0,
    needs_groups = strangers + known < 2 or distinct > 0, date = date > 0 and date or now, since = since}
  claim.behind = behind(claim, node, now)
  if distinct == 0 then return claim end
  claim.values, claim.added, claim.charged, claim.new_values = load_values(counter, date), {}, {}, {}
  claim.used = {0, count_values(claim.values), 0, 0}
  if claim.behind and date == 0 and has_waited_half_a_period(counter, now) then
    claim.yields_until = obstacle_to_values(claim.values, claim.used[2], 1, b)
  end
  return claim
end

local function read_group(request)
  local recipients, address, held_strangers, held_known, refused_strangers, refused_known, answered, claims = read(8)
  local hash = request.owner and hash_of(request.owner, address)
  local known = answered > 0 or (hash and find_pair(request.owner, hash))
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
  if owner_count > 0 then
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

local function note_change(period)
  longest_period = math.max(longest_period or 1e6, period)
end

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
    local used = claim.used
    write(used[1], used[2], used[3], used[4], next(counter.flags) and 1 or 0, cost[1], cost[2], cost[3], cost[4],
      claim.metric or -1, claim.wait or 0)
    if refused and claim.charged then claim.charged = {} end
    if request.charge and claim.charged and next(claim.charged) then
      add_values(claim.values, claim.date, claim.charged, even_if_full)
      note_change(counter.period)
    end
    if request.charge and cost[2] > 0 then
      if not claim.values then add_charge(counter, claim.date, claim.precision, cost) end
      keep_turn(claim, node, now)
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
  if request.learns and learn(request.owner, contacts, request.most) then note_change(3600e6) end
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
    local values = distinct > 0 and load_values(counter)
    -- Values that share one date cannot be told apart, so they stay.
    if values and dated == 0 then remove_values(values, at) end
    if not values then remove_charge(counter, dated > 0 and dated or at, precision, {a, b, c, d}) end
    counter.changed = true
  end
  if owner_count == 0 then return end
  local owner = read_owner()
  forget(owner, math.floor(at / 1e6), read_hashes(owner))
  note_change(3600e6)
end

function operations.add()
  if last_record() >= serial then return end
  for _, key in ipairs(KEYS) do
    local period, at, precision, a, b, c, d = read(7)
    local counter, added = counter_at(key, period), read_values()
    if added then add_values(load_values(counter), at, added, true) else add_charge(counter, at, precision, {a, b, c, d}) end
    note_change(period)
  end
end

function operations.raise()
  for _, key in ipairs(KEYS) do
    local period, at, precision, a, b, c, d = read(7)
    raise_slot(counter_at(key, period), at, precision, {a, b, c, d})
  end
end

function operations.refund()
  if last_record() >= serial then return end
  for _, key in ipairs(KEYS) do
    local at, precision, a, b, c, d = read(6)
    local counter, removed = counter_at(key), read_values()
    if removed then remove_values(load_values(counter), at, removed) else remove_charge(counter, at, precision, {a, b, c, d}) end
    counter.changed = true
  end
end

function operations.reset()
  for _, key in ipairs(KEYS) do
    local counter = counter_at(key)
    counter.used, counter.slots, counter.changed = {0, 0, 0, 0}, '', true
    redis.call('DEL', table.remove(value_keys))
  end
end

-- The reply is a list: the numbers, and then the text of each counter. For each counter of values, the numbers have how
-- many there are, the obstacle to one more and, if they are to be listed, the date, the mark and the digest of each.
function operations.read()
  for _ = 1, read(1) do
    local index, period, date, limit, lists = read(5)
    local values = load_values(counter_at(KEYS[index + 1], period), date)
    local count = count_values(values)
    write(count, obstacle_to_values(values, count, 1, limit) or 0)
    local found = lists > 0 and redis.call('ZRANGE', values.key, values.lowest, values.highest, 'BYSCORE', 'WITHSCORES') or {}
    for i = 1, #found, 2 do write(math.floor(found[i + 1] / 2), found[i + 1] % 2, (struct.unpack('<d', found[i]))) end
  end
  local texts = {''}
  for first = 1, #KEYS, 1000 do
    for _, text in ipairs(redis.call('MGET', unpack(KEYS, first, math.min(first + 999, #KEYS)))) do texts[#texts + 1] = text end
  end
  return texts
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
  for _, pair in ipairs(all_pairs(owner)) do
    local _, last, age = struct.unpack(PAIR, pair)
    known, gained, earliest = known + 1, gained + (last - age >= since and 1 or 0), math.min(earliest, last - age)
  end
  write(known, gained, earliest)
end

-- Tells of each contact whether its address had been written to before its time.
function operations.known_before()
  local owner = read_owner()
  for _ = 1, read(1) do
    local first = find_pair(owner, hash_of(owner, (read(1))))
    write((first or math.huge) < read_second() and 1 or 0)
  end
end

-- Replies with the length and the copy of each owner.
function operations.read_owners()
  for _ = 1, owner_count do
    local copy = copy_of(load_owner(string.rep(' ', 16)))
    write(#copy)
    reply[#reply + 1] = copy
  end
end

-- Is given the same, from a node's copy.
function operations.restore_owners()
  for _ = 1, owner_count do
    local length = read(1)
    position = position + length
    restore_owner(ARGV[2]:sub(position - length, position - 1))
  end
end

-- The probe writes, because a replica or a full Redis still answers reads. It also tries the commands that only some
-- mail needs, so that an ACL which lacks one is an outage with a clear reason, and not a fault that comes and goes.
function operations.probe()
  local key = KEYS[1]
  redis.call('SET', key, '', 'PX', 2000)
  redis.call('DEL', key)
  local refused = {}
  for _, command in ipairs({{'MGET'}, {'ZADD', 0, ''}, {'PEXPIRE', 2000}, {'ZCOUNT', 0, 0}, {'ZSCORE', ''},
    {'ZRANGE', 0, 0}, {'ZREM', ''}, {'ZREMRANGEBYSCORE', 0, 0}}) do
    local result = redis.pcall(command[1], key, unpack(command, 2))
    if type(result) == 'table' and result.err then refused[#refused + 1] = '+' .. command[1]:lower() end
  end
  if #refused > 0 then return redis.error_reply('NOPERM its ACL user needs ' .. table.concat(refused, ' ')) end
end

function operations.probe_generation()
  local seen_id, seen_probes, is_refilling = read(3)
  probe_generation(seen_id, seen_probes, is_refilling > 0)
end

local texts = operations[ARGV[1]]()
if texts and texts.err then return texts end
for _, counter in pairs(counters) do
  if counter.changed then
    save_counter(counter, now, even_if_full)
    note_change(counter.period)
  end
end
local answer = table.concat(reply)
if record_key and longest_period then save_record(answer, longest_period) end
if generation_key then answer = answer .. struct.pack(GENERATION, load_generation()) end
if texts then texts[1] = answer end
return texts or answer
