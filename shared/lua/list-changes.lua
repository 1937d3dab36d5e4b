-- Lists the changes of one bucket after a version, oldest first.
--
-- @param feed
-- @param after_version  the last version that the reader has seen, or 0
-- @param max_count
-- @return {start_version, {entity_id, version, ...}}, where start_version differs from
--   after_version if the reader has missed changes

local start_version = tonumber(after_version)

local first_version, last_version, last_trimmed_version =
  unpack(redis.call('HMGET', feed.head_key, 'first', 'last', 'forgotten'))
if start_version < tonumber(first_version or 0) or start_version > tonumber(last_version or 0) then
  -- Unless the version is 0, it belongs to changes that the store has since lost.
  start_version = 0
end
local last_expired_version = redis.call('ZREVRANGEBYSCORE', feed.log_key, feed.horizon_us, 0,
  'WITHSCORES', 'LIMIT', 0, 1)[2]
start_version = math.max(start_version, last_expired_version or last_trimmed_version or 0)

return {
  start_version,
  redis.call('ZRANGEBYSCORE', feed.log_key, start_version + 1, '+inf', 'WITHSCORES',
    'LIMIT', 0, max_count),
}
