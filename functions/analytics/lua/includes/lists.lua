-- Top lists and recent lists. Scores are negated, so that ZRANGE returns the highest first and
-- breaks ties by item.

local lists = {}

-- Increments the count of `item`. Returns true if it is new and the list now exceeds `capacity`.
function lists.increment_count(key, item, capacity)
  return redis.call('ZINCRBY', key, '-1', item) == '-1' and redis.call('ZCARD', key) > capacity
end

-- Evicts the lowest-ranked item, whose count `new_item` inherits, so that a new item can still rise
-- (the Space-Saving algorithm). Counts may then be too high, which the empty member marks.
-- Returns the evicted item and its count.
function lists.evict_lowest(key, new_item)
  redis.call('ZREM', key, new_item)
  local lowest = redis.call('ZPOPMAX', key)
  redis.call('ZADD', key, lowest[2] - 1, new_item, '-inf', '')
  return lowest[1], -lowest[2]
end

function lists.mark_inexact(key)
  redis.call('ZADD', key, '-inf', '')
end

-- Counts `item` in an all-time list, which gains no item without `may_grow`.
-- Returns whether it has counted the item.
function lists.count_item(key, item, capacity, may_grow)
  if not may_grow and not redis.call('ZSCORE', key, item) then
    return false
  elseif lists.increment_count(key, item, capacity) then
    lists.evict_lowest(key, item)
  end
  return true
end

-- Records a view of `item` at `at_us`, unless the list has a later one.
function lists.record_recent_view(key, item, at_us, capacity, may_grow)
  if not may_grow then
    redis.call('ZADD', key, 'XX', 'LT', '-' .. at_us, item)
  elseif redis.call('ZADD', key, 'LT', '-' .. at_us, item) == 1 then
    redis.call('ZREMRANGEBYRANK', key, capacity, '-1')
  end
end

return lists
