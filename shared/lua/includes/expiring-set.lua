-- A sorted set whose members are scored by their expiry time.

local expiring_set = {}

function expiring_set.has_member(key, member, now_us)
  return (tonumber(redis.call('ZSCORE', key, member)) or 0) > tonumber(now_us)
end

-- Adds `member` for `ttl_ms` and removes expired members. With `max_size`, it also removes those
-- that expire first until the set has that size.
function expiring_set.add_member(key, member, now_us, ttl_ms, max_size)
  redis.call('ZADD', key, 'GT', string.format('%d', now_us + ttl_ms * 1000), member)
  redis.call('ZREMRANGEBYSCORE', key, '-inf', string.format('%d', now_us))
  if max_size then
    redis.call('ZREMRANGEBYRANK', key, 0, -max_size - 1)
  end
  if redis.call('PTTL', key) < tonumber(ttl_ms) then
    redis.call('PEXPIRE', key, ttl_ms)
  end
end

return expiring_set
