-- A counter has a backlog flag for each node whose queue waits for it, and any of them holds new mail back. Among the
-- nodes, the mail goes first that has been in line the longest. A node that does not take its turn promptly loses it, so
-- that one node's failure does not stall the others.

local BACKLOG_FLAG_GRACE = 30e6  -- backlog_flag_grace, in C++
local TURN_LENGTH = 2e6
local SHORTEST_WAIT, LONGEST_WAIT = 20e3, 1e6

-- Returns nil if no mail goes before this claim, and otherwise how long to wait before asking again.
local function behind(claim, node, now)
  if claim.role ~= PACED or not next(claim.counter.flags) then return nil end
  if not claim.has_turn then return 0 end
  for other, flag in pairs(claim.counter.flags) do
    if other ~= node and flag.oldest < claim.since and flag.due + TURN_LENGTH > now then
      return math.min(math.max(flag.due - now, SHORTEST_WAIT), LONGEST_WAIT)
    end
  end
end

local function has_waited_half_a_period(counter, now)
  for _, flag in pairs(counter.flags) do
    if flag.oldest > 0 and 2 * (now - flag.oldest) >= counter.period then return true end
  end
end

local function own_flag(counter, node)
  counter.flags[node] = counter.flags[node] or {lapse = 0, newest = 0, oldest = 0, due = 0}
  counter.changed = true
  return counter.flags[node]
end

local function set_backlog_flag(request, claim, node, now)
  -- Mail that only waits behind a flag must not prolong it, or a steady trickle would keep a stale flag set for ever.
  local prolongs = claim.metric > 0 or claim.wait > 0
  if not prolongs and not claim.counter.flags[node] then return end
  local flag = own_flag(claim.counter, node)
  flag.newest = math.max(flag.newest, request.arrived)
  if not prolongs then return end
  if request.queued or flag.oldest == 0 then flag.oldest = claim.since end
  if request.queued then flag.due = now + claim.wait end
  flag.lapse = math.max(flag.lapse, (request.queued and flag.due or now) + BACKLOG_FLAG_GRACE)
end

-- Keeps the turn for a moment after a release, since the node's next message may also be older than the other nodes'.
-- No value need yield until that message is found to lack room.
local function keep_turn(claim, node, now)
  local flag = claim.has_turn and claim.counter.flags[node]
  if flag then flag.oldest, flag.due, claim.counter.changed = claim.values and 0 or claim.since, now, true end
end

local function renew_backlog_flag(counter, node, now)
  local flag = own_flag(counter, node)
  flag.lapse = math.max(flag.lapse, now + BACKLOG_FLAG_GRACE)
end

local function clear_backlog_flag(counter, node, newest, now)
  local flag = own_flag(counter, node)
  flag.lapse, flag.due = math.min(flag.lapse, now + BACKLOG_FLAG_GRACE), 0
  if flag.newest <= newest then counter.flags[node] = nil end
end
