-- This is the arithmetic of limiter/store/allot.cpp, step for step; a property test compares the two. Each claim comes
-- with its counter and its `used`, and gains `taken` (recipients) and, if it lacks room, `metric` (0 if other mail goes
-- first) and `wait`. A distinct claim comes with its `values`, with the empty sets `added` and `charged`, and with
-- `yields_until` if values must lapse for waiting mail. A group comes with only the claims that apply to it.

local REFUSING, PACED, TALLY, METER = 0, 1, 3, 4

-- Returns the time of the last mail that had the value, or nil if the claim has not counted it.
local function counted_at(claim, value)
  return claim.added[value] and math.huge or last_use_of(claim.values, value)
end

local function cost_of(request, claim, recipients)
  if recipients == 0 then return {0, 0, 0, 0} end
  if claim.values then return {0, recipients, 0, 0} end
  if claim.paid then return {0, recipients, 0, request.size * recipients} end
  return {1, recipients, request.size, request.size * recipients}
end

local function excess(request, claim, recipients)
  return first_excess(claim.used, cost_of(request, claim, recipients), claim.limits)
end

local function left_of(claim, metric)
  return math.max(claim.limits[metric] - claim.used[metric], 0)
end

local function room(request, claim)
  if claim.role == TALLY then return math.huge end
  if claim.behind or excess(request, claim, 1) then return 0 end
  local bytes, size = left_of(claim, 4), math.max(request.size, 1)
  return math.min(left_of(claim, 2), (bytes - math.fmod(bytes, size)) / size) - claim.taken
end

local function note_shortfall(request, claim, recipients, now)
  if claim.noted_for == recipients then return end
  claim.noted_for = recipients
  claim.metric, claim.wait = excess(request, claim, recipients) or 0, claim.behind or 0
  if claim.metric == 0 then return end
  local obstacle
  if claim.values then
    obstacle = obstacle_to_values(claim.values, claim.used[2], recipients, claim.limits[2])
  else
    obstacle = obstacle_to(claim.counter, cost_of(request, claim, recipients), claim.limits)
  end
  claim.wait = (obstacle or claim.date) + claim.counter.period - now
end

-- Gives each claim that counts all what the groups ask of it, as `listed`. Returns whether a group is refused.
local function look_through_groups(request)
  local refused = false
  for _, group in ipairs(request.groups) do
    refused = refused or group.refused
    for place, claim in ipairs(group.claims) do
      local value = group.values[place]
      if claim.counts_all and value == 0 then
        claim.listed = (claim.listed or 0) + group.recipients
      elseif claim.counts_all and not claim.charged[value] then
        claim.charged[value] = true
        if not counted_at(claim, value) then
          claim.listed = (claim.listed or 0) + 1
          claim.new_values[claim.listed] = value
        end
      end
    end
  end
  return refused
end

-- Returns whether the claim refuses the request.
local function check_refusing(request, claim, now)
  if claim.needs_groups and not claim.listed then return false end
  local wanted = claim.recipients + (claim.listed or 0)
  claim.taken = wanted
  if not excess(request, claim, wanted) then return false end
  note_shortfall(request, claim, wanted, now)
  claim.taken = math.min(claim.taken, left_of(claim, 2))
  if excess(request, claim, claim.taken) then claim.taken = 0 end
  for n = claim.taken + 1, claim.values and claim.listed or 0 do claim.charged[claim.new_values[n]] = nil end
  return claim.role == REFUSING and not claim.dry_run
end

local function room_for(request, claim, value)
  if value == 0 then return room(request, claim) end
  if claim.yields_until and (counted_at(claim, value) or math.huge) <= claim.yields_until then return 0 end
  return (counted_at(claim, value) or room(request, claim) > 0) and math.huge or 0
end

local function take(request, claim, value, recipients)
  if value == 0 then claim.taken = claim.taken + recipients end
  if value == 0 or recipients == 0 then return end
  if not counted_at(claim, value) then
    if excess(request, claim, claim.taken + 1) then return end
    claim.added[value], claim.taken = true, claim.taken + 1
  end
  claim.charged[value] = true
end

local function pass_group(request, group, now)
  local passed = group.held and 0 or group.recipients
  for place, claim in ipairs(group.claims) do
    if not claim.counts_all and not claim.dry_run then
      passed = math.min(passed, room_for(request, claim, group.values[place]))
    end
  end
  group.passed = passed

  for place, claim in ipairs(group.claims) do
    if not claim.counts_all then
      local fitting = room_for(request, claim, group.values[place])
      take(request, claim, group.values[place], math.min(passed, fitting))
      if claim.dry_run then
        if fitting < passed then note_shortfall(request, claim, claim.taken + 1, now) end
      elseif fitting == passed and passed < group.recipients then
        group.blockers[#group.blockers + 1] = claim
      end
    end
  end
end

-- Returns whether the request is refused.
local function allot(request, now)
  local refused = look_through_groups(request)
  for _, claim in ipairs(request.claims) do
    if claim.counts_all and check_refusing(request, claim, now) then refused = true end
  end
  if refused then return true end
  for _, group in ipairs(request.groups) do pass_group(request, group, now) end
  for _, group in ipairs(request.groups) do
    for _, claim in ipairs(group.blockers) do note_shortfall(request, claim, claim.taken + 1, now) end
  end
  return false
end

local function is_only_paced(group)
  for _, claim in ipairs(group.blockers) do
    if claim.role ~= PACED then return false end
  end
  return not group.held
end
