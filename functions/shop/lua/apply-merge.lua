-- Adds the lines of a pending merge to the target cart, up to its limits and at most once.
--
-- @param cart         the target cart
-- @param receipt_key  the stored result of applying this pending merge
-- @param lines        {item, quantity, details}
-- @return {the excess quantity of each line, the cart's fields}

local receipt = redis.call('GET', receipt_key)
if not receipt then
  local excess_quantities, has_added = cart.add_lines(lines, true)
  if has_added then
    cart.record_change()
  end
  receipt = '1 ' .. table.concat(excess_quantities, ' ')
  -- The receipt outlives the pending merge, which got the same TTL earlier.
  redis.call('SET', receipt_key, receipt, 'PX', cart.ttl_ms + 60e3)
end

local excess_quantities = {}
for quantity in receipt:gmatch(' (%d+)') do
  excess_quantities[#excess_quantities + 1] = quantity
end
return { excess_quantities, redis.call('HGETALL', cart.key) }
