-- One cart. A line is the hash field '/<item>', with the value '<position> <quantity> <details>'.
--
-- A pending merge reserves capacity in the cart that it came from, since the lines that do not fit
-- in its target return there.
--
-- @param feed
-- @param cart_key
-- @param merge_key     the cart's pending merge
-- @param ttl_ms
-- @param max_lines
-- @param max_quantity  of one item

local cart = { feed = feed, key = cart_key, merge_key = merge_key, ttl_ms = ttl_ms,
  max_lines = tonumber(max_lines), max_quantity = tonumber(max_quantity) }

-- Returns true if `expected_version` is false or the cart's version.
function cart.matches_version(expected_version)
  return not expected_version
    or expected_version == (redis.call('HGET', cart_key, 'version') or '0')
end

function cart.count_lines()
  local metadata_count = redis.call('HEXISTS', cart_key, 'version')
    + redis.call('HEXISTS', cart_key, 'added')
  return redis.call('HLEN', cart_key) - metadata_count
end

function cart.list_reserved_items()
  local items = {}
  for _, field in ipairs(redis.call('HKEYS', merge_key)) do
    items[#items + 1] = field:match('^/(.*)')
  end
  return items
end

-- Counts the distinct items in the cart and its pending merge.
function cart.count_lines_with_reserved()
  local line_count = cart.count_lines()
  for _, item in ipairs(cart.list_reserved_items()) do
    if redis.call('HEXISTS', cart_key, '/' .. item) == 0 then
      line_count = line_count + 1
    end
  end
  return line_count
end

local function read_line(key, item)
  local line = redis.call('HGET', key, '/' .. item) or ''
  local position, quantity, details = line:match('^(%d+) (%d+) (.*)')
  return tonumber(quantity) or 0, position, details
end

-- Returns the quantity, position and details of `item`, or 0 if the cart has no such line.
function cart.get_line(item)
  return read_line(cart_key, item)
end

function cart.get_reserved_quantity(item)
  return (read_line(merge_key, item))
end

-- A `quantity` of 0 deletes the line. Without a `position`, the line is appended.
function cart.set_line(item, quantity, position, details)
  if quantity == 0 then
    redis.call('HDEL', cart_key, '/' .. item)
  else
    position = position or redis.call('HINCRBY', cart_key, 'added', 1)
    redis.call('HSET', cart_key, '/' .. item, position .. ' ' .. quantity .. ' ' .. details)
  end
end

-- Adds `lines` up to the cart's limits, less the reserved capacity if `checks_reserved`. Returns
-- the excess quantity of each line, and whether anything was added.
function cart.add_lines(lines, checks_reserved)
  local line_count = checks_reserved and cart.count_lines_with_reserved() or cart.count_lines()
  local excess_quantities, has_added = {}, false
  for index, line in ipairs(lines) do
    local quantity, position, details = cart.get_line(line.item)
    local used = quantity + (checks_reserved and cart.get_reserved_quantity(line.item) or 0)
    local has_capacity = used > 0 or line_count < cart.max_lines
    local added = has_capacity and math.min(line.quantity, cart.max_quantity - used) or 0
    if added > 0 then
      line_count, has_added = line_count + (used > 0 and 0 or 1), true
      details = details ~= 'null' and details or line.details
      cart.set_line(line.item, quantity + added, position, details)
    end
    excess_quantities[index] = line.quantity - math.max(added, 0)
  end
  return excess_quantities, has_added
end

-- Records the change in the feed, and updates the cart's version and TTL.
function cart.record_change()
  redis.call('HSET', cart_key, 'version', feed.record_change())
  redis.call('PEXPIRE', cart_key, ttl_ms)
end

-- Returns the reply {status, the cart's fields}, and the reply to record for retries. That one has
-- nil for the fields, so that no change stores a copy of the cart.
function cart.build_replies(status)
  return { status, redis.call('HGETALL', cart_key) }, { status, false }
end

return cart
