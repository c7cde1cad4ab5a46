-- What the shared schedule's operations have in common. KEYS[1] is the prefix of all its keys, ARGV[1] names the
-- operation, and ARGV[2] holds its arguments in MessagePack. Times are microseconds.
--
-- Format 1 has these keys. A sorted set without scores is in the order of its members, which begin with an ID.
--   state            hash: url, clock, ticked, paused, pause_changed, epoch, whole, edition
--   entry:ID         hash: record (an Entry), facts (what the indexes say of it), version
--   ids, in:STATE    sorted sets of IDs; sizes is a hash of each state's bytes
--   due, birth       sorted sets of IDs by time
--   held, held_size  sorted sets of key hashes, by their messages and bytes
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

local function first_of(set) return call('ZRANGE', set, 0, 0)[1] end

-- Sidecars watch the edition, and go to work when it changes.
local function wake_all() call('HINCRBY', 'state', 'edition', 1) end

