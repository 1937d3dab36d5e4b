-- Stores the state of an export or an erasure. Only a script can write to a full store.
--
-- @param state_key
-- @param state
-- @param ttl_ms
-- @return nil

redis.call('SET', state_key, state, 'PX', ttl_ms)
return nil
