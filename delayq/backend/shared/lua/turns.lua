-- A turn is a lease on a message. Any sidecar may choose turns, but gets them only if none has taken any since it last
-- read the changes. So `turns_taken` fences off a sidecar whose copy of the schedule is behind.
local function turns_taken() return tonumber(call('HGET', 'state', 'turns_taken')) or 0 end

local function take_lease(id, lanes)
    call('SET', 'lease:' .. id, args.lease, 'PX', args.milliseconds)
    call('HSET', 'turns', id, lanes)
end

-- Returns changes_after(), turns_taken, and the ID and the lanes of each turn. It forgets those whose lease has lapsed.
function operations.follow()
    local turns, fields = {}, call('HGETALL', 'turns')
    for i = 1, #fields, 2 do
        if is_leased(fields[i]) then
            turns[#turns + 1] = {fields[i], fields[i + 1]}
        else
            call('HDEL', 'turns', fields[i])
        end
    end
    return {changes_after(args.stamp), turns_taken(), turns}
end

-- Returns 0, or what `read` would for the turns' messages.
function operations.lease()
    if turns_taken() ~= args.turns_taken or not call('HGET', 'state', 'whole') then return 0 end
    for _, turn in ipairs(args.turns) do
        if is_leased(turn.id) then return 0 end
    end
    args.ids = {}
    for i, turn in ipairs(args.turns) do
        take_lease(turn.id, turn.lanes)
        args.ids[i] = turn.id
    end
    call('HINCRBY', 'state', 'turns_taken', 1)
    return operations.read()
end

function operations.lease_message()
    if is_leased(args.id) then return 0 end
    take_lease(args.id, args.lanes)
    return 1
end

function operations.renew_lease()
    local key = 'lease:' .. args.id
    return call('GET', key) == args.lease and call('PEXPIRE', key, args.milliseconds) or 0
end

function operations.renew_and_read()
    return operations.renew_lease() == 1 and stored(args.id) or {args.id}
end

-- Returns what note_own_change() does, if there is news.
function operations.end_leases()
    for _, turn in ipairs(args.turns) do
        if call('GET', 'lease:' .. turn.id) == turn.lease then
            call('DEL', 'lease:' .. turn.id)
            call('HDEL', 'turns', turn.id)
        end
    end
    return args.news and note_own_change(NEWS, args.news)
end

