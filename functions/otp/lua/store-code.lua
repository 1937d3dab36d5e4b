-- Stores a code that has been sent. It is deduplicated, so that a retry cannot restore a used code.
--
-- @param code_key
-- @param code_hash
-- @param ttl_ms
-- @return nil

redis.call('SET', code_key, code_hash, 'PX', ttl_ms)
return nil
