-- The Redis side of SharedWaitStore. delayq/scheduler/wait_store.hpp says what each operation does.
-- A gate's name is "ROUTE RULE KEY", and a lane's is the SHA-1 of its record.
--   lanes, gates     hashes of each one's facts
--   lane:NAME        the IDs in it
--   gate:NAME        its lanes, each after the ID of its oldest message
--   open:ROUTE       the open gates, likewise
--   shut:ROUTE       the others, by when they open
--   routes, deserted sets of routes, and of gates that no lane stands at
--   lease:ID         who has the message, with an expiry
--   turns            hash of the lanes of each message that has a turn
local function parts_of(gate) return gate:match('^([^ ]*) (.*)$') end  -- the route and the counter

local function change_gate(name, change)
    local route = parts_of(name)
    local gate = fetch('gates', name) or {newest = 0, opening = 0}
    if gate.head then call('ZREM', 'open:' .. route, gate.head .. name) end
    call('ZREM', 'shut:' .. route, name)
    change(gate)
    call('HSET', 'gates', name, cmsgpack.pack(gate))
    call('SADD', 'routes', route)
    call(gate.head and 'SREM' or 'SADD', 'deserted', name)
    if gate.head and gate.opening == 0 then call('ZADD', 'open:' .. route, 0, gate.head .. name) end
    if gate.head and gate.opening > 0 then call('ZADD', 'shut:' .. route, gate.opening, name) end
end

local function open_gate(name) change_gate(name, function(gate) gate.opening = 0 end) end

local function note_arrival(name, arrived)
    change_gate(name, function(gate) gate.newest = math.max(gate.newest, arrived) end)
end

local function refresh_gate(name)
    local first = first_of('gate:' .. name)
    local head = first and first:sub(1, ID_LENGTH)
    change_gate(name, function(gate)
        if gate.head ~= head then gate.head, gate.opening = head, 0 end
    end)
end

-- Has the lane stand at this gate, by its oldest message. An empty lane is removed.
local function place_lane(name, lane, gate)
    local old_gate = lane.gate
    if lane.head then call('ZREM', 'gate:' .. old_gate, lane.head .. name) end
    lane.head, lane.gate = first_of('lane:' .. name), gate
    if lane.head then
        call('ZADD', 'gate:' .. gate, 0, lane.head .. name)
        call('HSET', 'lanes', name, cmsgpack.pack(lane))
    else
        call('HDEL', 'lanes', name)
    end
    if old_gate ~= gate then refresh_gate(old_gate) end
    refresh_gate(gate)
end

local function join(described, id, arrived)
    local name, gates = redis.sha1hex(described.record), described.gates
    for _, gate in ipairs(gates) do note_arrival(gate, arrived) end
    local lane = fetch('lanes', name) or {record = described.record, gates = gates, gate = gates[#gates]}
    call('ZADD', 'lane:' .. name, 0, id)
    place_lane(name, lane, lane.gate)
end

local function leave(record, id)
    local name = redis.sha1hex(record)
    call('ZREM', 'lane:' .. name, id)
    local lane = fetch('lanes', name)
    if lane then place_lane(name, lane, lane.gate) end
end

local function lanes_in(facts)
    local records = {}
    for _, lane in ipairs(facts and facts.lanes or {}) do records[lane.record] = true end
    return records
end

-- Opens one batch of the gates that are due by this time, and returns whether there may be more.
local function open_gates_until(route, time)
    local names = call('ZRANGEBYSCORE', 'shut:' .. route, 0, time, 'LIMIT', 0, 500)
    for _, name in ipairs(names) do open_gate(name) end
    return #names > 0
end

local function is_leased(name) return call('EXISTS', 'lease:' .. name) == 1 end

-- Also forgets the turns whose lease has lapsed.
local function turns_elsewhere(busy)
    local turns, fields = {}, call('HGETALL', 'turns')
    for i = 1, #fields, 2 do
        local id = fields[i]
        if not is_leased(id) then
            call('HDEL', 'turns', id)
        elseif not busy[id] then
            turns[#turns + 1] = {id, cmsgpack.unpack(fields[i + 1])}
        end
    end
    return turns
end

-- Calls the function with the ID and the name in each member, until that returns true.
local function each_member(set, visit)
    local from, count = '-', 4
    repeat
        local members = call('ZRANGEBYLEX', set, from, '+', 'LIMIT', 0, count)
        for _, member in ipairs(members) do
            if visit(member:sub(1, ID_LENGTH), member:sub(ID_LENGTH + 1)) then return end
            from = '(' .. member
        end
        count = math.min(2 * count, 256)
    until #members == 0
end

local function heads_of(gates)
    local heads = {}
    for i, name in ipairs(#gates > 1 and gates or {}) do heads[i] = (fetch('gates', name) or {}).head or '' end
    return heads
end

local function add_candidates(candidates, gate, busy)
    local messages, last = 0, nil
    each_member('gate:' .. gate, function(id, name)
        if messages >= args.messages_at_gate and id ~= last then return true end
        if busy[id] or is_leased(id) then return end
        local lane = fetch('lanes', name)
        if not lane or lane.head ~= id then  -- Redis has lost a key, and the next sweep mends the rest
            call('ZREM', 'gate:' .. gate, id .. name)
            return refresh_gate(gate)
        end
        if id ~= last then messages, last = messages + 1, id end
        candidates[#candidates + 1] = {id, lane.record, gate, heads_of(lane.gates)}
    end)
    return messages > 0
end

-- It reads as FrontReader does.
function operations.front()
    local state = call('HMGET', 'state', 'whole', 'paused', 'turns_taken')
    if not state[1] or state[2] == '1' then return {{}, {}, 0} end
    open_gates_until(args.route, args.time)
    local busy, candidates = {}, {}
    for _, id in ipairs(args.busy) do busy[id] = true end
    local elsewhere = turns_elsewhere(busy)
    local open, heads_left, counted = 'open:' .. args.route, args.heads + #args.busy + #elsewhere, nil
    each_member(open, function(head, gate)
        if heads_left == 0 and head ~= counted then return true end
        if not add_candidates(candidates, gate, busy) then
            if (first_of('gate:' .. gate) or ''):sub(1, ID_LENGTH) == head then return end
            call('ZREM', open, head .. gate)
            refresh_gate(gate)
        elseif head ~= counted then
            heads_left, counted = heads_left - 1, head
        end
    end)
    return {candidates, elsewhere, state[3] or 0}
end

function operations.lease()
    if (tonumber(call('HGET', 'state', 'turns_taken')) or 0) ~= args.version then return 0 end
    for _, turn in ipairs(args.turns) do
        local lanes, is_stale = lanes_in(fetch('entry:' .. turn.id, 'facts')), is_leased(turn.id)
        for _, record in ipairs(turn.lanes) do
            if not lanes[record] then leave(record, turn.id) end
            is_stale = is_stale or not lanes[record]
        end
        if is_stale then return 0 end
    end
    for _, turn in ipairs(args.turns) do
        call('SET', 'lease:' .. turn.id, args.lease, 'PX', args.milliseconds)
        call('HSET', 'turns', turn.id, cmsgpack.pack(turn.lanes))
    end
    call('HINCRBY', 'state', 'turns_taken', 1)
    return 1
end

function operations.lease_message()
    return call('SET', 'lease:' .. args.id, args.lease, 'NX', 'PX', args.milliseconds) and 1 or 0
end

function operations.renew_lease()
    local key = 'lease:' .. args.id
    return call('GET', key) == args.lease and call('PEXPIRE', key, args.milliseconds) or 0
end

function operations.end_leases()
    for _, turn in ipairs(args.turns) do
        if call('GET', 'lease:' .. turn.id) == turn.lease then
            call('DEL', 'lease:' .. turn.id)
            call('HDEL', 'turns', turn.id)
        end
    end
end

function operations.move_lane()
    local name = redis.sha1hex(args.lane)
    local lane = fetch('lanes', name)
    if not lane then return end
    place_lane(name, lane, args.gate)
    if not args.time then return end
    change_gate(args.gate, function(gate)
        if args.forced or gate.head == args.id then gate.opening = args.time end
    end)
end

function operations.add_gate() note_arrival(args.gate, args.time) end

local function gates_of(counter)
    local names = {}
    for _, route in ipairs(call('SMEMBERS', 'routes')) do
        local name = route .. ' ' .. counter
        names[name] = fetch('gates', name) or nil
    end
    return names
end

function operations.open()
    for name in pairs(gates_of(args.counter)) do open_gate(name) end
    wake_all()
end

function operations.routes() return call('SMEMBERS', 'routes') end

function operations.open_until() return open_gates_until(args.route, args.time) and 1 or 0 end

function operations.open_gates()
    return call('ZRANGEBYLEX', 'open:' .. args.route, '(' .. args.after, '+', 'LIMIT', 0, 1000)
end

function operations.shut_gates()
    return call('ZRANGE', 'shut:' .. args.route, args.read, args.read + 999, 'REV')
end

function operations.opening_of()
    local lane = fetch('lanes', redis.sha1hex(args.lane))
    local gate = lane and fetch('gates', lane.gate)
    return gate and gate.opening or 0
end

local function least_score(set) return tonumber(call('ZRANGE', set, 0, 0, 'WITHSCORES')[2]) or 0 end

function operations.next_opening() return least_score('shut:' .. args.route) end

local function drop_gate(name)
    call('HDEL', 'gates', name)
    call('SREM', 'deserted', name)
end

function operations.deserted_gates()
    local found = {}
    for _, name in ipairs(call('SRANDMEMBER', 'deserted', 200)) do
        local _, counter = parts_of(name)
        local gates, has_mail = gates_of(counter), 0
        for _, gate in pairs(gates) do
            if gate.head then has_mail = 1 end
        end
        if gates[name] then found[#found + 1] = {counter, gates[name].newest, has_mail} else drop_gate(name) end
    end
    return found
end

function operations.forget_gates()
    for _, drained in ipairs(args.counters) do
        for name, gate in pairs(gates_of(drained.counter)) do
            if not gate.head and gate.newest <= drained.newest then drop_gate(name) end
        end
    end
end

