-- Formats 1 and 2 had a hash `entry:ID` for each entry, with its record and the facts that their indexes had of it. Each
-- batch is moved in one step, so any sidecar can go on where another has stopped.
local function drop_old_entry(id)
    local facts = call('HGET', 'entry:' .. id, 'facts')
    facts = facts and cmsgpack.unpack(facts) or {}
    for _, tag in ipairs(facts.tags or {}) do call('ZREM', 'tags', tag .. id) end
    for _, lane in ipairs(facts.lanes or {}) do call('ZREM', 'lane:' .. redis.sha1hex(lane.record), id) end
    for _, set in ipairs({'ids', 'due', 'birth', 'in:' .. (facts.state or '')}) do call('ZREM', set, id) end
    call('DEL', 'entry:' .. id)
end

local function drop_old_indexes()
    local gates = call('HGETALL', 'gates')
    for i = 1, #gates, 2 do call('DEL', 'gate:' .. gates[i]) end
    for _, route in ipairs(call('SMEMBERS', 'routes')) do
        for _, set in ipairs({'open:', 'shut:'}) do call('DEL', set .. route) end
    end
    for _, key in ipairs({'gates', 'lanes', 'routes', 'deserted', 'tags', 'sizes', 'held', 'held_size', 'turns'}) do
        call('DEL', key)
    end
end

-- Stores the entries that the last call has returned, which are now compressed. Returns the next IDs and records.
function operations.migrate()
    for _, entry in ipairs(args.entries) do
        if call('EXISTS', 'entry:' .. entry.id) == 1 and not call('HGET', 'entries', entry.id) then
            store(entry.id, entry.record)
        end
        drop_old_entry(entry.id)
    end
    local entries = {}
    repeat
        local ids = call('ZRANGE', 'ids', 0, 99)
        for _, id in ipairs(ids) do
            local record = call('HGET', 'entry:' .. id, 'record')
            if record then entries[#entries + 1] = {id, record} else drop_old_entry(id) end
        end
    until #entries > 0 or #ids == 0
    if #entries == 0 and call('EXISTS', 'routes') + call('EXISTS', 'sizes') > 0 then drop_old_indexes() end
    return entries
end

