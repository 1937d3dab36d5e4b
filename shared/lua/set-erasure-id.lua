-- Sets the id of a user's last erasure.
--
-- @param erasure_key
-- @param erasure_id
-- @param ttl_ms
-- @return nil

redis.call('SET', erasure_key, erasure_id, 'PX', ttl_ms)
return nil
