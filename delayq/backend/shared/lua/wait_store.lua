-- The Redis side of SharedWaitStore. delayq/scheduler/wait_store.hpp says what each operation does.
-- A gate's name is "ROUTE RULE KEY", and a lane's is the SHA-1 of its record.
--   lanes, gates     hashes of each one's facts
--   lane:NAME        the IDs in it
--   gate:NAME        its lanes, each after the ID of its oldest message
--   open:ROUTE       the open gates, likewise
--   shut:ROUTE       the others, by when they open
--   routes, deserted sets of routes, and of gates that no lane stands at
--   lease:ID, lease:GATE  who has the turn, with an expiry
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

local function has_lane(facts, record)
    for _, lane in ipairs(facts and facts.lanes or {}) do
        if lane.record == record then return true end
    end
    return false
end

-- Opens one batch of the gates that are due by this time, and returns whether there may be more.
local function open_gates_until(route, time)
    local names = call('ZRANGEBYSCORE', 'shut:' .. route, 0, time, 'LIMIT', 0, 500)
    for _, name in ipairs(names) do open_gate(name) end
    return #names > 0
end

local function is_leased(name) return call('EXISTS', 'lease:' .. name) == 1 end

-- Returns the head of each gate with whether it is leased, and whether any is.
local function states_of(gates)
    local states, any_leased = {}, false
    for i, name in ipairs(gates) do
        local gate, leased = fetch('gates', name), is_leased(name)
        states[i], any_leased = {gate and gate.head or '', leased and 1 or 0}, any_leased or leased
    end
    return states, any_leased
end

local function each_lease(id, gates, visit)
    visit('lease:' .. id)
    for _, gate in ipairs(gates) do visit('lease:' .. gate) end
end

function operations.oldest_at_open_gate()
    local state = call('HMGET', 'state', 'whole', 'paused')
    if not state[1] or state[2] == '1' then return {} end
    open_gates_until(args.route, args.time)
    local open, rank = 'open:' .. args.route, 0
    for _ = 1, 10000 do
        local member = call('ZRANGE', open, rank, rank)[1]
        if not member then break end
        local id, gate = member:sub(1, ID_LENGTH), member:sub(ID_LENGTH + 1)
        local name = (first_of('gate:' .. gate) or ''):sub(ID_LENGTH + 1)
        local lane = fetch('lanes', name)
        if is_leased(id) or is_leased(gate) then
            rank = rank + 1
        elseif not lane or lane.head ~= id then  -- Redis has lost a key, and the next sweep mends the rest
            call('ZREM', open, member)
            call('ZREM', 'gate:' .. gate, id .. name)
            refresh_gate(gate)
        elseif not has_lane(fetch('entry:' .. id, 'facts'), lane.record) then
            leave(lane.record, id)
        else
            local states, any_leased = states_of(#lane.gates > 1 and lane.gates or {})
            if not any_leased then
                each_lease(id, lane.gates, function(key) call('SET', key, args.lease, 'PX', args.milliseconds) end)
            end
            return {id, lane.record, states}
        end
    end
    return {}
end

function operations.take_lease()
    return call('SET', 'lease:' .. args.id, args.lease, 'NX', 'PX', args.milliseconds) and 1 or 0
end

function operations.renew_lease()
    local kept = 1
    each_lease(args.id, args.gates, function(key)
        if call('GET', key) == args.lease then call('PEXPIRE', key, args.milliseconds) else kept = 0 end
    end)
    return kept
end

function operations.end_lease()
    each_lease(args.id, args.gates, function(key)
        if call('GET', key) == args.lease then call('DEL', key) end
    end)
end

function operations.move_lane()
    local name = redis.sha1hex(args.lane)
    local lane = fetch('lanes', name)
    if not lane then return end
    place_lane(name, lane, args.gate)
    if not args.time then return end
    change_gate(args.gate, function(gate)
        if gate.head == args.id then gate.opening = args.time end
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

