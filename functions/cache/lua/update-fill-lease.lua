-- Renews or releases a fill lease, if it is still valid.
--
-- @param lease_key
-- @param lease
-- @param ttl_ms      the new duration plus the grace period, or false to release the lease
-- @param has_failed  whether the callers that wait for this lease fail too
-- @param cache
-- @return nil

if not cache.is_lease_valid(lease_key, lease) then
  return nil
elseif ttl_ms then
  redis.call('PEXPIRE', lease_key, ttl_ms)
else
  redis.call('HDEL', lease_key, 'lease')
end
if has_failed then
  redis.call('HSET', lease_key, 'failed', lease)
end
return nil
