-- Removes an item from the site-wide lists of its bucket, and blocks or unblocks it.
--
-- @param item
-- @param list_keys        the all-time top lists and the recent list
-- @param rolling_windows  {top_key, slices_key, is_day} each
-- @param blocked_key
-- @param block            'true' to block, 'false' to unblock, or false for neither
-- @param now_us
-- @param max_slices       the maximum number of expired slices to subtract in this call
-- @param windows
-- @return 1, or nil if expired slices remain and the caller must call again

for _, window in ipairs(rolling_windows) do
  local _, has_more = windows.expire_slices(window, now_us, tonumber(max_slices))
  if has_more then
    return nil
  end
end
for _, key in ipairs(list_keys) do
  redis.call('ZREM', key, item)
end
for _, window in ipairs(rolling_windows) do
  redis.call('ZREM', window.top_key, item)
  windows.remove_slices(window, item, now_us)
end
if block == 'true' then
  redis.call('HSET', blocked_key, item, '')
elseif block then
  redis.call('HDEL', blocked_key, item)
end
return 1
