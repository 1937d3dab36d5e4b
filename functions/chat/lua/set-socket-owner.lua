-- Stores the user and session of a socket or a socket ticket.
--
-- @param owner_key
-- @param user_id
-- @param session_id
-- @param ttl_ms
-- @return nil

redis.call('HSET', owner_key, 'user', user_id, 'session', session_id)
redis.call('PEXPIRE', owner_key, ttl_ms)
return nil
