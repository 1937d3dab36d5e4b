-- Counts events of one type for the items of one bucket.
--
-- While memory is low, a list counts only the items that it already has, and is marked as inexact
-- if it misses an event.
--
-- @param all_time_key     the all-time top list
-- @param day_window       {top_key, slices_key, is_day}
-- @param hour_window      {top_key, slices_key, is_day}
-- @param recent_key
-- @param blocked_key      the items not to count, or false to count all
-- @param now_us
-- @param top_capacity
-- @param recent_capacity  false if this event type has no recent list
-- @param max_added_bytes
-- @param events           each subject is an item
-- @param lists
-- @param windows
-- @param memory
-- @return the number of new events, or {that number, the number of them that were dropped}

local now, capacity = tonumber(now_us), tonumber(top_capacity)
local now_tick = windows.get_tick(now)
local may_grow, is_critical = memory.admit_bytes(max_added_bytes)
local rolling_windows, dropped_count = { day_window, hour_window }, 0

-- Shrinks a window that `new_item` has taken over capacity. Returns the count that it inherits.
local function enforce_capacity(window, new_item)
  -- While expired slices remain, the list stays slightly over capacity.
  local _, has_more = windows.expire_slices(window, now, 200)
  if has_more or redis.call('ZCARD', window.top_key) <= capacity then
    return 0
  end
  local evicted_item, inherited_count = lists.evict_lowest(window.top_key, new_item)
  windows.remove_slices(window, evicted_item, now)
  windows.mark_inexact(window, now)
  return inherited_count
end

local function increment_slice(window, expiry_tick, item, amount)
  local slice = expiry_tick .. ':' .. item
  if tonumber(redis.call('ZINCRBY', window.slices_key, amount, slice)) == amount then
    redis.call('ZADD', window.slices_key, expiry_tick * windows.TICK_SCALE + amount, slice)
    window.new_slice_count = (window.new_slice_count or 0) + 1
  end
end

local function is_admitted(window, expiry_tick, item)
  if is_critical then
    return redis.call('ZSCORE', window.slices_key, expiry_tick .. ':' .. item)
  end
  return may_grow or redis.call('ZSCORE', window.top_key, item)
end

local function count_in_window(window, item, at_us, is_dropped)
  local expiry_tick = windows.get_expiry_tick(window, at_us)
  if expiry_tick <= now_tick then
    return
  elseif is_dropped or not is_admitted(window, expiry_tick, item) then
    window.has_missed_event = true
    return
  end
  -- The slice is written first, so that `expire_slices` never finds the item without one.
  increment_slice(window, expiry_tick, item, 1)
  local inherited_count = lists.increment_count(window.top_key, item, capacity)
    and enforce_capacity(window, item) or 0
  if inherited_count > 0 then
    increment_slice(window, expiry_tick, item, inherited_count)
  end
end

local new_count = events.apply_new(function(item, at_us)
  if blocked_key and redis.call('HEXISTS', blocked_key, item) == 1 then
    return false
  end
  local is_dropped = not lists.count_item(all_time_key, item, capacity, may_grow)
  if is_dropped then
    dropped_count = dropped_count + 1
    lists.mark_inexact(all_time_key)
  elseif recent_capacity then
    lists.record_recent_view(recent_key, item, at_us, recent_capacity, may_grow)
  end
  count_in_window(day_window, item, at_us, is_dropped)
  count_in_window(hour_window, item, at_us, is_dropped)
  return not is_dropped
end)

for _, window in ipairs(rolling_windows) do
  if window.has_missed_event then
    windows.mark_inexact(window, now)
  end
  -- Expiring as many slices as were added keeps their number bounded even if cleanup never runs.
  if window.new_slice_count then
    windows.expire_slices(window, now, window.new_slice_count)
  end
end
return events.build_replies(new_count, dropped_count)
