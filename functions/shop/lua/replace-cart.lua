-- Replaces all lines of a cart.
--
-- @param cart
-- @param expected_version  or false
-- @param lines             {item, quantity, details}, with distinct items
-- @return {'same', the cart's fields}, or {'conflict' or 'full', nil}

-- Returns whether `lines` need capacity that the cart's pending merge has reserved.
local function exceeds_capacity()
  local reserved_items = cart.list_reserved_items()
  if #reserved_items == 0 then
    return false
  end
  local quantities, line_count = {}, #lines
  for _, line in ipairs(lines) do
    quantities[line.item] = line.quantity
  end
  for _, item in ipairs(reserved_items) do
    if not quantities[item] then
      line_count = line_count + 1
    elseif quantities[item] + cart.get_reserved_quantity(item) > cart.max_quantity then
      return true
    end
  end
  return line_count > cart.max_lines
end

if not cart.matches_version(expected_version) then
  return { 'conflict', false }
elseif #lines > 0 and exceeds_capacity() then
  return { 'full', false }
end

-- Clearing an expired cart is also a change, for a feed consumer that still has the cart.
if #lines > 0 or redis.call('HLEN', cart.key) ~= 1 then
  if #lines > 0 or cart.count_lines() == 0 then
    -- A full store rejects only a script's first write, and this change allocates memory.
    redis.call('HSET', cart.key, 'added', 0)
  end
  redis.call('UNLINK', cart.key)
  cart.add_lines(lines)
  cart.record_change()
end
return cart.build_replies('same')
