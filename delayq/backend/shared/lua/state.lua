-- The state of the schedule as a whole, and the entry point. Every reply begins with that state.
function operations.look() end

function operations.has_room()
    local reply = redis.pcall('HSET', KEYS[1] .. 'state', '', '')
    if type(reply) == 'table' and reply.err then return reply.err:find('OOM') and 0 or error(reply) end
    return call('HDEL', 'state', '')
end

function operations.tag_edition() return call('HGET', 'state', 'tag_edition') or '' end

function operations.set_tag_edition() call('HSET', 'state', 'tag_edition', args.edition) end

-- However many sidecars ask, the clock goes no faster than time.
function operations.advance_clock()
    local elapsed = math.min(args.elapsed, now - (tonumber(call('HGET', 'state', 'ticked')) or 0))
    call('HSET', 'state', 'ticked', now)
    if elapsed > 0 then call('HINCRBY', 'state', 'clock', elapsed) end
end

-- Returns how many sidecars have died since the last beat of any; or in a list, the other store that has our mail.
function operations.beat()
    local url = call('HGET', 'state', 'url')
    if url ~= args.url then
        if url and call('EXISTS', 'entries') + call('EXISTS', 'ids') > 0 then return {url} end
        call('HDEL', 'state', 'whole', 'epoch', 'paused', 'pause_changed')
        call('HSET', 'state', 'url', args.url)
    end
    call('ZADD', 'nodes', now + args.milliseconds * 1000, args.node)
    call('ZREM', 'absent', args.node)
    call('HSET', 'waiting', args.node, args.waiting)
    for _, set in ipairs({'gone', 'found', 'absent'}) do call('ZREMRANGEBYSCORE', set, 0, now) end
    forget_old_changes()
    local dead = call('ZRANGEBYSCORE', 'nodes', 0, now)
    for _, node in ipairs(dead) do
        call('ZREM', 'nodes', node)
        call('HDEL', 'waiting', node)
        call('ZADD', 'absent', now + 24 * HOUR, node)
    end
    return #dead
end

function operations.leave()
    for _, set in ipairs({'nodes', 'absent'}) do call('ZREM', set, args.node) end
    call('HDEL', 'waiting', args.node)
end

function operations.unseen() return {call('HGETALL', 'waiting'), call('ZRANGE', 'absent', 0, -1)} end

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
