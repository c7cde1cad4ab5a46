-- How nodes reach each other: see mailbox.hpp. KEYS are the heartbeats and one node's inbox, both hashes. A heartbeat
-- is "TIME RUN", and a letter "EXPIRY LETTER". Times are in microseconds by Redis's clock.
local seconds, microseconds = unpack(redis.call('TIME'))
local now = seconds * 1e6 + microseconds
local function time_of(value) return tonumber(value:match('^%d+')) end
local function stamped(time, text) return string.format('%.0f ', time) .. text end

-- A full Redis refuses only a script's first write, and never one that deletes. Commands must get through.
redis.call('HDEL', KEYS[1], '')

-- ARGV: "post", a token, the letter, and its lifetime.
if ARGV[1] == 'post' then
    redis.call('HSET', KEYS[2], ARGV[2], stamped(now + ARGV[4], ARGV[3]))
    return redis.call('PEXPIRE', KEYS[2], 60000)
end

-- ARGV: "collect", the node, its run, and any nodes that are forgotten. Returns the time, the heartbeats as they were,
-- and the letters.
for i = 4, #ARGV do redis.call('HDEL', KEYS[1], ARGV[i]) end
local beats, own = redis.call('HGETALL', KEYS[1]), redis.call('HGET', KEYS[1], ARGV[2])
if not own or own:match(' (.*)') ~= ARGV[3] or math.abs(now - time_of(own)) > 4e5 then
    redis.call('HSET', KEYS[1], ARGV[2], stamped(now, ARGV[3]))
end
local inbox, letters = redis.call('HGETALL', KEYS[2]), {}
for i = 2, #inbox, 2 do
    if time_of(inbox[i]) > now then letters[#letters + 1] = inbox[i]:sub(inbox[i]:find(' ', 1, true) + 1) end
end
if #inbox > 0 then redis.call('DEL', KEYS[2]) end
return {now, beats, letters}
