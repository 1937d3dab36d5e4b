-- Acquires a lock if it is not held.
--
-- The fencing token is the current time, or the last one plus 1 if clocks differ. So it increases
-- even after the store has lost the last one.
--
-- @param lock_key
-- @param fence_key     the lock's last fencing token
-- @param token_digest
-- @param ttl_ms
-- @param owner         a label, which may be empty
-- @param now_us
-- @param fence_ttl_ms  how long the last fencing token is retained
-- @return {fence, ttl_ms}, or nil if the lock is held

if redis.call('EXISTS', lock_key) == 1 then
  return nil
end

local fence = string.format('%d', math.max(now_us, (redis.call('GET', fence_key) or 0) + 1))
redis.call('SET', fence_key, fence, 'PX', fence_ttl_ms)
redis.call('HSET', lock_key, 'token', token_digest, 'fence', fence, 'owner', owner, 'ttl', ttl_ms)
redis.call('PEXPIRE', lock_key, ttl_ms)
return { fence, ttl_ms }
