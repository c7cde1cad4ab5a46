-- The generation tells the nodes that Redis has lost data. It is one string of three numbers, as Generation in
-- redis_store.hpp has them: its ID, how many probes it has had, and when a node last refilled Redis.
local GENERATION, GENERATION_LASTS = '<ddd', 400 * 86400e6

local function load_generation()
  local text = redis.call('GET', generation_key)
  if not text then return 0, 0, 0 end
  local id, probes, refilled = struct.unpack(GENERATION, text)
  return id, probes, refilled
end

-- Counts a probe by a node that last saw this ID and this many probes. A Redis that has no generation is empty, and one
-- that has had fewer probes has gone back to a snapshot, or to a replica that was behind. Either begins a new generation.
local function probe_generation(seen_id, seen_probes, is_refilling)
  local id, probes, refilled = load_generation()
  if id == 0 or (id == seen_id and probes < seen_probes) then
    id, is_refilling = math.max(now, seen_id + 1), seen_id > 0
  end
  save(generation_key, struct.pack(GENERATION, id, probes + 1, is_refilling and now or refilled), 'PX', GENERATION_LASTS)
end
