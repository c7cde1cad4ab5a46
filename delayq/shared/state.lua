-- The state of the schedule as a whole, and the entry point. Every reply begins with that state.
function operations.look() end

-- However many sidecars ask, the clock goes no faster than time.
function operations.advance_clock()
    local elapsed = math.min(args.elapsed, now - (tonumber(call('HGET', 'state', 'ticked')) or 0))
    call('HSET', 'state', 'ticked', now)
    if elapsed > 0 then call('HINCRBY', 'state', 'clock', elapsed) end
end

-- Returns how many sidecars have died since the last beat of any.
function operations.beat()
    call('ZADD', 'nodes', now + args.milliseconds * 1000, args.node)
    call('ZREMRANGEBYSCORE', 'gone', 0, now)
    call('ZREMRANGEBYSCORE', 'found', 0, now)
    return call('ZREMRANGEBYSCORE', 'nodes', 0, now)
end

function operations.note_pause()
    if args.changed <= (tonumber(call('HGET', 'state', 'pause_changed')) or 0) then return end
    call('HSET', 'state', 'paused', args.paused and 1 or 0, 'pause_changed', args.changed)
    wake_all()
end

-- A rebuild is of no use if Redis is emptied again before its end.
function operations.epoch()
    call('HSETNX', 'state', 'epoch', args.epoch)
    return call('HGET', 'state', 'epoch')
end

function operations.mark_whole()
    if call('HGET', 'state', 'epoch') ~= args.epoch then return end
    call('HSET', 'state', 'whole', 1)
    wake_all()
end

local result = operations[ARGV[1]]()
local state = call('HMGET', 'state', 'clock', 'paused', 'whole', 'edition')
return {now, state[1], state[2], state[3], state[4], result or 0}
