-- Deletes one of a user's lists, and records that the partition has lost one.
--
-- @param list_key
-- @param evicted_key
-- @param ttl_ms
-- @return 1 if the list existed, otherwise 0

local deleted_count = redis.call('UNLINK', list_key)
redis.call('SET', evicted_key, '', 'PX', ttl_ms)
return deleted_count
