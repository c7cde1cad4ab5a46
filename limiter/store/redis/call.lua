-- This reads what every call begins with. ARGV[1] names the operation and ARGV[2] holds its numbers, in the order that
-- redis_store.cpp writes them. The reply is numbers too, beginning with the time.
--
-- A call that charges or refunds has a serial number, and its last key is for its record: that number and the reply.
-- From the record, a later call can tell what this one did, should its reply be lost.
--
-- The keys are, in this order: the counters; a second key for each counter of values; two for each owner of
-- correspondents, in format 2 and in format 1; the generation's, if the answer would be wrong after a loss of data; and
-- the record's. Only the counters stay in KEYS. A reply that has the generation ends with it.
local now, too_late, node, serial, value_count, owner_count, has_generation, FIRST_ARGUMENT =
    struct.unpack('<ddddddd', ARGV[2])
local record_key = serial > 0 and table.remove(KEYS)
local generation_key = has_generation > 0 and table.remove(KEYS)
-- These two have their first item last, to be taken off one by one.
local owner_keys, value_keys = {}, {}
for i = 1, 2 * owner_count do owner_keys[i] = table.remove(KEYS) end
for i = 1, value_count do value_keys[i] = table.remove(KEYS) end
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
