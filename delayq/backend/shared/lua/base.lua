-- What the shared schedule's operations have in common. KEYS[1] is the prefix of all its keys, ARGV[1] names the
-- operation, and ARGV[2] holds its arguments in MessagePack. Times are microseconds.
--
-- These are its keys. A sorted set without scores is in the order of its members. Format 2 has added `tags`,
-- `tag_edition`, `turns` and `turns_taken`, and a sender in the record of a lane.
--   state            hash: url, clock, ticked, paused, pause_changed, epoch, whole, edition, tag_edition, turns_taken
--   entry:ID         hash: record (an Entry), facts (what the indexes say of it), version
--   ids, in:STATE    sorted sets of IDs; sizes is a hash of each state's bytes
--   due, birth       sorted sets of IDs by time
--   tags             sorted set of each tag of each entry, followed by its ID
--   held, held_size  sorted sets of shares of the queue, by their messages and bytes
--   gone, found      sorted sets of IDs, by when they may be forgotten
--   nodes, absent    sorted sets of sidecars, by when they count as dead, and are then forgotten
--   waiting          hash of how many messages each has yet to move
-- and those in wait_store.lua.
local ID_LENGTH = 16
local args = cmsgpack.unpack(ARGV[2])
local operations = {}

local now = args.now
if not now then
    local time = redis.call('TIME')
    now = time[1] * 1e6 + time[2]
end

local function call(command, key, ...) return redis.call(command, KEYS[1] .. key, ...) end

local function fetch(hash, field)
    local value = call('HGET', hash, field)
    return value and cmsgpack.unpack(value)
end

-- A full Redis refuses only a script's first write, and never one that deletes. Mail must be able to leave, since that
-- is what frees the memory, so only new mail is kept out: see has_room.
if ARGV[1] ~= 'has_room' then call('HDEL', 'state', '') end

local function first_of(set) return call('ZRANGE', set, 0, 0)[1] end

-- Sidecars watch the edition, and go to work when it changes.
local function wake_all() call('HINCRBY', 'state', 'edition', 1) end

