-- Reads the holder of a lock.
--
-- @param lock_key
-- @return {owner, fence, remaining TTL in ms}, or nil if the lock is not held

local owner, fence = unpack(redis.call('HMGET', lock_key, 'owner', 'fence'))
return fence and { owner, fence, redis.call('PTTL', lock_key) }
