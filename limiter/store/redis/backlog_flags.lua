-- Each node marks the counters that its queue waits for. Any mark holds new mail back. Between queues the oldest mail
-- goes first, but a node that does not take its turn promptly loses it, so that its troubles stay its own.

local BACKLOG_FLAG_GRACE = 30e6  -- backlog_flag_grace, in C++
local TURN_LENGTH = 2e6
local SHORTEST_WAIT, LONGEST_WAIT = 20e3, 1e6

-- Nil if no mail goes before this claim; otherwise, how long to wait before asking again.
local function behind(request, claim, node, now)
  if claim.role ~= PACED or not next(claim.counter.marks) then return nil end
  if not claim.has_turn then return 0 end
  for other, mark in pairs(claim.counter.marks) do
    if other ~= node and mark.oldest < request.arrived and mark.due + TURN_LENGTH > now then
      return math.min(math.max(mark.due - now, SHORTEST_WAIT), LONGEST_WAIT)
    end
  end
end

local function own_mark(counter, node)
  counter.marks[node] = counter.marks[node] or {lapse = 0, newest = 0, oldest = 0, due = 0}
  counter.changed = true
  return counter.marks[node]
end

local function leave_mark(request, claim, node, now)
  -- Mail that only queues behind a mark must not prolong it, or a steady trickle would keep a stale one for ever.
  local prolongs = claim.metric > 0 or claim.wait > 0
  if not prolongs and not claim.counter.marks[node] then return end
  local mark = own_mark(claim.counter, node)
  mark.newest = math.max(mark.newest, request.arrived)
  if not prolongs then return end
  if request.queued then mark.oldest, mark.due = request.arrived, now + claim.wait end
  mark.lapse = math.max(mark.lapse, (request.queued and mark.due or now) + BACKLOG_FLAG_GRACE)
end

-- The node's next mail may also be older than the others', and needs a moment to say so.
local function keep_turn(request, claim, node, now)
  local mark = claim.has_turn and claim.counter.marks[node]
  if mark then mark.oldest, mark.due = request.arrived, now end
end

local function renew_mark(counter, node, now)
  local mark = own_mark(counter, node)
  mark.lapse = math.max(mark.lapse, now + BACKLOG_FLAG_GRACE)
end

local function clear_mark(counter, node, newest, now)
  local mark = own_mark(counter, node)
  mark.lapse, mark.due = math.min(mark.lapse, now + BACKLOG_FLAG_GRACE), 0
  if mark.newest <= newest then counter.marks[node] = nil end
end
