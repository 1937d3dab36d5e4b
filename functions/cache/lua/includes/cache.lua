-- One bucket of a cache.
--
-- An entry is '<generation> <fresh_until_us> <JSON>'. It has its own key if it expires, and is a
-- field of `persistent_key` otherwise. An entry of an earlier generation has been invalidated.
--
-- @param cache_key       the config and the current generation
-- @param persistent_key  the entries that never expire
-- @param owners_key      the owner index

local cache = { key = cache_key, persistent_key = persistent_key, owners_key = owners_key }
cache.generation = redis.call('HGET', cache_key, 'generation') or '0'

-- Returns whether `lease` was granted after the last write and the last invalidation.
function cache.is_lease_valid(lease_key, lease)
  local stored_lease, generation = unpack(redis.call('HMGET', lease_key, 'lease', 'generation'))
  return stored_lease == lease and generation == cache.generation
end

-- Keeps `member` in the owner index for at least `ttl_ms`, or indefinitely if `ttl_ms` is false.
function cache.add_index_member(member, now_us, ttl_ms)
  -- A function's clock can differ from the store's, which expires the entry.
  local CLOCK_SKEW_MS = 60000
  local expiry_us = ttl_ms and string.format('%d', now_us + (ttl_ms + CLOCK_SKEW_MS) * 1000)
  redis.call('ZADD', owners_key, 'GT', expiry_us or 'inf', member)
  local expired_members = redis.call('ZRANGEBYSCORE', owners_key, '-inf', now_us, 'LIMIT', 0, 4)
  if #expired_members > 0 then
    redis.call('ZREM', owners_key, unpack(expired_members))
  end
  local last_expiry_us = redis.call('ZRANGE', owners_key, -1, -1, 'WITHSCORES')[2]
  if last_expiry_us == 'inf' then
    redis.call('PERSIST', owners_key)
  else
    redis.call('PEXPIRE', owners_key, string.format('%d', (last_expiry_us - now_us) / 1000))
  end
end

return cache
