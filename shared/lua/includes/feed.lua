-- One bucket's change feed of one kind.
--
-- A version is a time in µs whose last four bits are the bucket. So no two are equal, and they keep
-- increasing after the store is emptied.
--
-- @param log_key      entity ids, scored by their last version
-- @param head_key     the `first` and `last` version, and the last one that is trimmed
-- @param now_version  the version for the current time
-- @param horizon_us   changes before this time are trimmed
-- @param entity_id    the JSON id of the entity that the script changes, or false

local feed = { log_key = log_key, head_key = head_key, horizon_us = horizon_us,
  now_version = tonumber(now_version), entity_id = entity_id }

-- Removes up to `max_count` changes from before the horizon, and returns their number.
function feed.trim_expired(max_count)
  local rows = redis.call('ZRANGEBYSCORE', log_key, 0, horizon_us, 'WITHSCORES',
    'LIMIT', 0, max_count)
  if #rows > 0 then
    redis.call('ZREMRANGEBYRANK', log_key, 0, #rows / 2 - 1)
    redis.call('HSET', head_key, 'forgotten', rows[#rows])
  end
  return #rows / 2
end

-- Records a change of the entity, and returns its version. If `is_new`, the version replaces the
-- first '#' in the entity's id.
function feed.record_change(is_new)
  local last_version = redis.call('HGET', head_key, 'last')
  local version = string.format('%d', math.max(feed.now_version, (last_version or 0) + 16))
  redis.call('HSET', head_key, 'last', version)
  if not last_version then
    redis.call('HSET', head_key, 'first', version)
  end
  redis.call('ZADD', log_key, version, is_new and (entity_id:gsub('#', version, 1)) or entity_id)
  -- Trimming more than is added keeps the feed bounded even if cleanup never runs.
  feed.trim_expired(2)
  return version
end

return feed
