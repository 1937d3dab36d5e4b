-- Releases a lock, if the token holds it.
--
-- @param lock_key
-- @param token_digest
-- @return 1 if released, or 0

return redis.call('HGET', lock_key, 'token') == token_digest and redis.call('DEL', lock_key) or 0
