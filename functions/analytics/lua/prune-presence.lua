-- Removes old entries from one partition's presence sets.
--
-- @param presence_keys  the sets of logins, requests and logouts
-- @param cutoff_us      entries before this time are removed
-- @param max_count      the maximum number to remove from each set
-- @return the number of entries removed

local removed_count = 0
for _, key in ipairs(presence_keys) do
  local old_count = math.min(redis.call('ZCOUNT', key, '-inf', '(' .. cutoff_us), max_count)
  if old_count > 0 then
    removed_count = removed_count + redis.call('ZREMRANGEBYRANK', key, 0, old_count - 1)
  end
end
return removed_count
