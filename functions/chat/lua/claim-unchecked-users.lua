-- Selects connected users whom this cleanup run has not checked, and marks them as checked.
--
-- @param connected_key  the users who have sockets, scored by when cleanup last checked them
-- @param run_start_us
-- @param max_count
-- @return {user_id...}, least recently checked first

local user_ids =
  redis.call('ZRANGEBYSCORE', connected_key, 0, '(' .. run_start_us, 'LIMIT', 0, max_count)
for _, user_id in ipairs(user_ids) do
  redis.call('ZADD', connected_key, run_start_us, user_id)
end
return user_ids
