-- This reads what every call begins with. ARGV[1] names the operation and ARGV[2] holds its numbers, in the order that
-- redis_store.cpp writes them. The reply is numbers too, beginning with the time.
--
-- A call that charges or refunds has a serial number, and its last key is for its record: that number and the reply.
-- From the record, a later call can tell what this one did, should its reply be lost.

--
-- A call on an owner's correspondents has their key after those of its counters.
-- A call whose answer would be wrong if Redis had lost data has the generation's key next, and its reply ends with the
-- generation.
local now, too_late, node, serial, has_owner, has_generation, FIRST_ARGUMENT = struct.unpack('<dddddd', ARGV[2])
local record_key = serial > 0 and table.remove(KEYS)
local generation_key = has_generation > 0 and table.remove(KEYS)
local owner_key = has_owner > 0 and table.remove(KEYS)
if now == 0 then
  local time = redis.call('TIME')
  now = time[1] * 1e6 + time[2]
end
-- A Redis that wakes from a hang still runs the scripts that mailweir has given up on. They must not charge.
if too_late > 0 and now > too_late then return redis.error_reply('LATE the script has waited too long') end

-- The record is of use for as long as the charges count.
local function save_record(reply, period)
  save(record_key, struct.pack('<d', serial) .. reply, 'PX', period)
end
