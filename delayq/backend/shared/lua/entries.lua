-- Entries and their indexes. Entering one twice changes nothing, so a sweep can mend an index that Redis has lost.
local HOUR = 3600e6

local function count_shares(facts, sign)
    for _, key in ipairs(facts.keys) do
        call('ZINCRBY', 'held_size', sign * facts.size, key)
        if tonumber(call('ZINCRBY', 'held', sign, key)) <= 0 then
            call('ZREM', 'held', key)
            call('ZREM', 'held_size', key)
        end
    end
end

local function leave_state(id, state, size)
    if call('ZREM', 'in:' .. state, id) == 1 then call('HINCRBY', 'sizes', state, 0 - size) end
    if call('EXISTS', 'in:' .. state) == 0 then call('HDEL', 'sizes', state) end
end

local function index_tags(id, old, new)
    local stale = {}
    for _, tag in ipairs(old and old.tags or {}) do stale[tag] = true end
    for _, tag in ipairs(new and new.tags or {}) do
        if not stale[tag] then call('ZADD', 'tags', 0, tag .. id) end
        stale[tag] = false
    end
    for _, tag in ipairs(old and old.tags or {}) do
        if stale[tag] then call('ZREM', 'tags', tag .. id) end
    end
end

-- From the old facts to the new. Either may be nil.
local function index(id, old, new)
    index_tags(id, old, new)
    local old_lanes, new_lanes = lanes_in(old), lanes_in(new)
    for _, lane in ipairs(new and new.lanes or {}) do
        if not old_lanes[lane.record] then join(lane, id, new.arrived) end
    end
    for _, lane in ipairs(old and old.lanes or {}) do
        if not new_lanes[lane.record] then leave(lane.record, id) end
    end
    for _, set in ipairs({'due', 'birth'}) do
        if new and new[set] then call('ZADD', set, new[set], id) else call('ZREM', set, id) end
    end
    if old and (not new or new.state ~= old.state) then leave_state(id, old.state, old.size) end
    if not new then
        if call('ZREM', 'ids', id) == 1 and old then count_shares(old, -1) end
        return
    end
    if call('ZADD', 'ids', 0, id) == 1 then
        count_shares(new, 1)
    elseif not old then
        for _, state in ipairs(args.states) do leave_state(id, state, new.size) end
    end
    if call('ZADD', 'in:' .. new.state, 0, id) == 1 then call('HINCRBY', 'sizes', new.state, new.size) end
end

local function stored(id) return call('HMGET', 'entry:' .. id, 'record', 'version') end

function operations.get() return stored(args.id) end

-- Returns the new version, or 0 for a conflict. What is entered twice, or after it is gone, is ignored.
function operations.put()
    local id = args.id
    local version = tonumber(call('HGET', 'entry:' .. id, 'version')) or 0
    if args.version == 0 and (version > 0 or call('ZSCORE', 'gone', id)) then return 1 end
    if args.version ~= version then return 0 end
    local old = fetch('entry:' .. id, 'facts')
    version = math.max(now, version + 1)
    call('HSET', 'entry:' .. id, 'record', args.record, 'facts', cmsgpack.pack(args.facts), 'version', version)
    index(id, old, args.facts)
    wake_all()
    return version
end

-- A sweep may still have its name. If a sweep found it, the node that stored it may still have its own copy, too.
function operations.remove()
    local id = args.id
    if args.for_good then call('ZADD', 'gone', math.max(now + HOUR, tonumber(call('ZSCORE', 'found', id)) or 0), id) end
    call('ZREM', 'found', id)
    index(id, fetch('entry:' .. id, 'facts') or args.facts, nil)
    call('DEL', 'entry:' .. id)
    wake_all()
end

-- For each ID: "known", "gone" or "missing".
function operations.look_up()
    local answers = {}
    for i, id in ipairs(args.ids) do
        local facts = fetch('entry:' .. id, 'facts')
        answers[i] = facts and 'known' or call('ZSCORE', 'gone', id) and 'gone' or 'missing'
        if args.sweeping and facts then index(id, nil, facts) end
        if args.sweeping and answers[i] == 'missing' then call('ZADD', 'found', now + 7 * 24 * HOUR, id) end
    end
    return answers
end

-- A batch ends at a number of entries or of bytes, so that no step keeps Redis for long.
local function batch(set, ids, skips_leased)
    local entries, bytes = {}, 0
    for _, id in ipairs(ids) do
        local entry = stored(id)
        if not entry[1] then
            if set then call('ZREM', set, id) end
        elseif not (skips_leased and is_leased(id)) then
            entries[#entries + 1], bytes = entry, bytes + #entry[1]
        end
        if bytes > 2 ^ 20 then break end
    end
    return entries
end

function operations.after()
    for from = 0, math.huge, 200 do
        local ids = call('ZRANGEBYLEX', 'ids', '(' .. args.id, '+', 'LIMIT', from, 200)
        local entries = batch(nil, ids)
        if #entries > 0 or #ids == 0 then return entries end
    end
end

-- Lua's own order is that of the server's locale.
local function in_byte_order(a, b)
    for i = 1, ID_LENGTH do
        if a:byte(i) ~= b:byte(i) then return a:byte(i) < b:byte(i) end
    end
    return false
end

-- IDs are digits and capitals, so "~" is past them all.
function operations.tagged_after()
    local ids, seen = {}, {}
    for _, tag in ipairs(args.tags) do
        local from, found = tag .. args.id, 0
        repeat
            local members = call('ZRANGEBYLEX', 'tags', '(' .. from, '(' .. tag .. '~', 'LIMIT', 0, 200 - found)
            for _, member in ipairs(members) do
                local id = member:sub(#tag + 1)
                if call('EXISTS', 'entry:' .. id) == 0 then
                    call('ZREM', 'tags', member)
                else
                    if not seen[id] then ids[#ids + 1] = id end
                    seen[id], found = true, found + 1
                end
                from = member
            end
        until #members == 0 or found == 200
    end
    if #args.tags > 1 then table.sort(ids, in_byte_order) end
    return batch(nil, {unpack(ids, 1, math.min(#ids, 200))})
end

function operations.count_with() return call('ZLEXCOUNT', 'tags', '(' .. args.tag, '(' .. args.tag .. '~') end

function operations.newest_id() return call('ZRANGE', 'ids', -1, -1)[1] or '' end

function operations.due_by() return batch('due', call('ZRANGEBYSCORE', 'due', '-inf', args.time, 'LIMIT', 0, 200)) end

function operations.born_by()
    return batch('birth', call('ZRANGEBYSCORE', 'birth', '-inf', args.time, 'LIMIT', 0, 200), true)
end

function operations.next_due() return least_score('due') end

function operations.totals()
    local totals = {}
    for i, state in ipairs(args.states) do
        local oldest = first_of('in:' .. state) or ''
        local facts = fetch('entry:' .. oldest, 'facts')
        local size = math.max(tonumber(call('HGET', 'sizes', state)) or 0, 0)
        totals[i] = {call('ZCARD', 'in:' .. state), size, oldest, facts and facts.arrived or now}
    end
    return totals
end

function operations.full_shares()
    local function score(set, id) return tonumber(call('ZSCORE', set, id)) or 0 end
    local shares = {}
    for set, limit in pairs({held = args.messages, held_size = args.size}) do
        for _, id in ipairs(call('ZRANGEBYSCORE', set, limit, '+inf')) do
            shares[#shares + 1] = {id, score('held', id), score('held_size', id)}
        end
    end
    return shares
end
