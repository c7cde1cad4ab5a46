-- The counter of a distinct claim has one slot for each value, as limiter/store/value_window.hpp describes. Values are
-- given as sets.

-- Only the number of slots means anything in such a counter's sum.
local function put_value_slots(counter, rows)
  counter.slots, counter.changed = table.concat(rows), true
  counter.used = {0, #counter.slots / ROW_SIZE, 0, 0}
end

-- Returns the time of each value's last mail, by the value.
local function values_in(counter)
  local values = {}
  for position = 1, #counter.slots, ROW_SIZE do
    local last, _, _, _, value = struct.unpack(ROW, counter.slots, position)
    values[value] = last
  end
  counter.used = {0, #counter.slots / ROW_SIZE, 0, 0}
  return values
end

local function add_values(counter, at, values)
  local rows, later, counted = {}, {}, {}
  for position = 1, #counter.slots, ROW_SIZE do
    local last, _, _, _, value = struct.unpack(ROW, counter.slots, position)
    if last > at then
      later[#later + 1] = values[value] and struct.pack(ROW, last, 0, 1, 0, value) or
          counter.slots:sub(position, position + ROW_SIZE - 1)
      counted[value] = 'later'
    elseif values[value] then
      counted[value] = 'before'
    else
      rows[#rows + 1] = counter.slots:sub(position, position + ROW_SIZE - 1)
    end
  end
  for value in pairs(values) do
    if counted[value] ~= 'later' then rows[#rows + 1] = struct.pack(ROW, at, counted[value] and 0 or 1, 1, 0, value) end
  end
  rows[#rows + 1] = table.concat(later)
  put_value_slots(counter, rows)
end

-- Without `values`, it removes all that were new at that time.
local function remove_values(counter, at, values)
  local rows = {}
  for position = 1, #counter.slots, ROW_SIZE do
    local last, was_new, _, _, value = struct.unpack(ROW, counter.slots, position)
    if last ~= at or was_new == 0 or (values and not values[value]) then
      rows[#rows + 1] = counter.slots:sub(position, position + ROW_SIZE - 1)
    end
  end
  put_value_slots(counter, rows)
end

