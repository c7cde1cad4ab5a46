-- A short cut for the usual `apply`: new mail for which every counter has room, and none has a backlog flag. It gives
-- the same reply and saves the same bytes as the rest of the script, at half the cost, since it builds no tables or
-- functions for what does not happen. In any other case it writes nothing, and the rest goes on.
--
-- A request that it may take has ARGV[3]: the groups' part of the reply if all pass.

local function charge_if_all_fit()
  local call, pack, unpack, arguments = redis.call, struct.pack, struct.unpack, ARGV[2]
  local size = unpack('<d', arguments, FIRST_ARGUMENT)
  local reply, longest_period, values, expiries = pack('<dd', now, 0), 1e6, {}, {}
  for i = 1, #KEYS do
    local period, precision, max_a, max_b, max_c, max_d, _, recipients =
        unpack('<dddddddd', arguments, FIRST_ARGUMENT + 5 * 8 + (i - 1) * 16 * 8)
    local total_size = size * recipients
    local a, b, c, d, flags, kept, slot = 0, 0, 0, 0, 0, '', nil
    local text = call('GET', KEYS[i])
    if text then
      local stored_period
      stored_period, a, b, c, d, flags = unpack(HEAD, text)
      if flags > 0 or stored_period ~= period then return nil end
      local first, newest = HEAD_SIZE + 1, #text - ROW_SIZE + 1
      while first <= newest do
        local last, e, f, g, h = unpack(ROW, text, first)
        if last > now - period then break end
        a, b, c, d, first = a - e, b - f, c - g, d - h, first + ROW_SIZE
      end
      if first <= newest then
        local start, last, e, f, g, h = now - math.fmod(now, precision), unpack(ROW, text, newest)
        -- The clock has been set back, or the precision has changed.
        if last > now or (first < newest and unpack('<d', text, newest - ROW_SIZE) >= start) then return nil end
        if last >= start then slot = pack(ROW, now, e + 1, f + recipients, g + size, h + total_size) end
        kept = text:sub(first, slot and newest - 1 or -1)
      end
    end
    if a + 1 > max_a or b + recipients > max_b or c + size > max_c then return nil end
    -- As in room(), a recipient needs a byte even if the size is not known.
    if d + (size > 0 and total_size or recipients) > max_d then return nil end
    reply = reply .. pack('<ddddddddddd', a, b, c, d, 0, 1, recipients, size, total_size, -1, 0)
    values[i] = pack(HEAD, period, a + 1, b + recipients, c + size, d + total_size, 0) .. kept ..
        (slot or pack(ROW, now, 1, recipients, size, total_size))
    expiries[i] = now + period
    if period > longest_period then longest_period = period end
  end
  for i = 1, #KEYS do save(KEYS[i], values[i], 'PXAT', expiries[i]) end
  reply = reply .. ARGV[3]
  save_record(reply, longest_period)
  return reply
end

local short_reply = ARGV[3] and charge_if_all_fit()
if short_reply then return short_reply end
