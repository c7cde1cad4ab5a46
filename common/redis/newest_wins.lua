-- Records that any node may change, in one hash. Under each name is the time of its change, a space, and the record.
-- The field "edition" changes whenever another does.
--
-- ARGV: the edition that the caller knows, a new one, and then for each record "put" or "drop", its name and its
-- value. The reply is the whole hash, unless the caller knows it.
local function time_of(value) return tonumber(value:match('^%d+')) end

-- A full Redis refuses only a script's first write, and never one that deletes. A freeze or a thaw must get through.
if #ARGV > 2 then redis.call('HDEL', KEYS[1], '') end

for i = 3, #ARGV, 3 do
    local name, value = ARGV[i + 1], ARGV[i + 2]
    local stored = redis.call('HGET', KEYS[1], name)
    if ARGV[i] == 'drop' then
        if stored == value then redis.call('HDEL', KEYS[1], name) end
    elseif not stored or time_of(stored) < time_of(value) then
        redis.call('HSET', KEYS[1], name, value, 'edition', ARGV[2])
    end
end

if (redis.call('HGET', KEYS[1], 'edition') or '') == ARGV[1] then return 'unchanged' end
return redis.call('HGETALL', KEYS[1])
