-- Evicts the lowest-ranked items of a top list, and marks it as inexact.
--
-- @param top_key
-- @param rolling_windows  the list's {top_key, slices_key, is_day}, or none for an all-time list
-- @param kept_count       the list keeps at least this many items
-- @param max_count        the maximum number of items to evict
-- @param now_us
-- @param lists
-- @param windows
-- @return the number of evicted items

local window = rolling_windows[1]
if window and select(2, windows.expire_slices(window, now_us, tonumber(max_count))) then
  return 0
end
local count = math.min(redis.call('ZCARD', top_key) - kept_count, max_count)
if count <= 0 then
  return 0
end
local rows = redis.call('ZPOPMAX', top_key, count)
if window then
  for index = 1, #rows, 2 do
    windows.remove_slices(window, rows[index], now_us)
  end
  windows.mark_inexact(window, now_us)
else
  lists.mark_inexact(top_key)
end
return count
