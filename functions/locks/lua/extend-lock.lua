-- Sets a new TTL on a lock, if the token holds it.
--
-- @param lock_key
-- @param token_digest
-- @param ttl_ms        or false for the TTL with which the lock was acquired
-- @return {fence, the new TTL in ms}, or nil if the token does not hold the lock

local holder_digest, fence, initial_ttl_ms =
  unpack(redis.call('HMGET', lock_key, 'token', 'fence', 'ttl'))
if holder_digest ~= token_digest then
  return nil
end
local new_ttl_ms = ttl_ms or initial_ttl_ms
redis.call('PEXPIRE', lock_key, new_ttl_ms)
return { fence, new_ttl_ms }
