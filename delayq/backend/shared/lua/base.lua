-- What the shared schedule's operations have in common. KEYS[1] is the prefix of all its keys, ARGV[1] names the
-- operation, and ARGV[2] holds its arguments in MessagePack. Times are microseconds. Redis is only the record: each
-- sidecar reads it into memory, follows its changes, and chooses from there.
--
-- These are the keys of format 3.
--   state            hash: url, clock, ticked, paused, pause_changed, epoch, whole, edition, tag_edition, turns_taken
--   entries          hash, by ID, of a version (a double) followed by a compressed Entry
--   changes          sorted set of the latest changes, by their stamps; `edition` is the last stamp
--   lease:ID         who has the message, with an expiry
--   turns            hash of the lanes of each message that has a lease
--   gone, found      sorted sets of IDs, by when they may be forgotten
--   nodes, absent    sorted sets of sidecars, by when they count as dead, and are then forgotten
--   waiting          hash of how many messages each has yet to move
local args = cmsgpack.unpack(ARGV[2])
local operations = {}

local now = args.now
if not now then
    local time = redis.call('TIME')
    now = time[1] * 1e6 + time[2]
end

local function call(command, key, ...) return redis.call(command, KEYS[1] .. key, ...) end

-- A full Redis refuses only a script's first write, and never one that deletes. Mail must be able to leave, since that
-- is what frees the memory, so only new mail is kept out: see has_room.
if ARGV[1] ~= 'has_room' then call('HDEL', 'state', '') end

local function is_leased(id) return call('EXISTS', 'lease:' .. id) == 1 end

-- A change is its stamp (a double), a letter, and the ID of an entry or a sidecar's news of its lanes. Stamps are times,
-- so a Redis that has lost changes never gives their stamps to others. Sidecars go to work when the edition changes.
local ENTRY, NEWS, NOTHING = 'e', 'n', '-'
local function note_change(kind, text)
    local stamp = math.max(now, (tonumber(call('HGET', 'state', 'edition')) or 0) + 1)
    call('HSET', 'state', 'edition', stamp)
    call('ZADD', 'changes', stamp, struct.pack('<d', stamp) .. kind .. text)
    return stamp
end

-- Returns the stamps before and of the change. A sidecar that stood at the first need not read its own change.
local function note_own_change(kind, text)
    return {tonumber(call('HGET', 'state', 'edition')) or 0, note_change(kind, text)}
end

local function wake_all() return note_change(NOTHING, '') end

