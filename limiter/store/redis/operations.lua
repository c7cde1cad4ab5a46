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

local function read_request()
  local size, charge, arrived, queued, groups = read(5)
  local request = {size = size, charge = charge > 0, arrived = arrived, queued = queued > 0, claims = {}, groups = {}}
  for i, key in ipairs(KEYS) do
    local period, precision, a, b, c, d, role, recipients, dry_run, paid, has_turn = read(11)
    local claim = {index = i - 1, counter = counter_at(key, period), precision = precision, limits = {a, b, c, d},
      role = role, recipients = recipients, dry_run = dry_run > 0, paid = paid > 0, has_turn = has_turn > 0, taken = 0}
    claim.behind = behind(request, claim, node, now)
    request.claims[i] = claim
  end
  for i = 1, groups do
    local recipients, held, claims = read(3)
    request.groups[i] = {recipients = recipients, held = held > 0, claims = {}, passed = 0, blockers = {}}
    for j = 1, claims do request.groups[i].claims[j] = request.claims[read(1) + 1] end
  end
  return request
end

local operations = {}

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
    if request.charge and cost[2] > 0 then
      add_charge(counter, now, claim.precision, cost)
      keep_turn(request, claim, node, now)
      counter.changed = true
    end
  end
  for _, group in ipairs(request.groups) do
    write(group.passed, #group.blockers)
    local sets_flags = request.arrived > 0 and is_only_paced(group)
    for _, claim in ipairs(group.blockers) do
      write(claim.index)
      if sets_flags then set_backlog_flag(request, claim, node, now) end
    end
  end
end

-- Refunds what the apply with the same serial number has charged, if it has run. Its own record then replaces that of
-- the apply, and has no charges.
function operations.undo()
  local last_serial, record = last_record()
  local FIRST_COST, CLAIM_SIZE = 8 * 8 + 1, 11 * 8
  if last_serial ~= serial or #record < FIRST_COST then return end
  local at = struct.unpack('<d', record, 9)
  for i, key in ipairs(KEYS) do
    local counter, a, b, c, d = counter_at(key), struct.unpack('<dddd', record, FIRST_COST + (i - 1) * CLAIM_SIZE)
    remove_charge(counter, at, read(1), {a, b, c, d})
    counter.changed = true
  end
end

function operations.add()
  if last_record() >= serial then return end
  for _, key in ipairs(KEYS) do
    local period, at, precision, a, b, c, d = read(7)
    local counter = counter_at(key, period)
    add_charge(counter, at, precision, {a, b, c, d})
    counter.changed = true
  end
end

function operations.refund()
  if last_record() >= serial then return end
  for _, key in ipairs(KEYS) do
    local at, precision, a, b, c, d = read(6)
    local counter = counter_at(key)
    remove_charge(counter, at, precision, {a, b, c, d})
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

-- The probe writes, because a replica or a full Redis still answers reads.
function operations.probe()
  redis.call('SET', KEYS[1], '', 'PX', 2000)
end

operations[ARGV[1]]()
local longest_period
for _, counter in pairs(counters) do
  if counter.changed then
    save_counter(counter, now, even_if_full)
    longest_period = math.max(longest_period or 1e6, counter.period)
  end
end
local answer = table.concat(reply)
if record_key and longest_period then save_record(answer, longest_period) end
return answer
