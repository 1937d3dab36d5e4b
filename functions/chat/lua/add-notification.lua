-- Adds a notification. An existing one with `id` is replaced, unless its tab and data are equal.
--
-- @param inbox
-- @param id
-- @param tab
-- @param data
-- @param data_digest
-- @param max_count    older notifications beyond this number are deleted
-- @param request_id
-- @return {{request_id, position} or nil if nothing changed, counts}

local stored_tab, stored_digest = unpack(redis.call('HMGET', inbox.items_key, id, '#' .. id))
if stored_tab == tab and stored_digest == data_digest
  and tonumber(redis.call('ZSCORE', inbox.positions_key, id)) > inbox.horizon_us then
  return { false, inbox.compute_counts() }
end

local version = inbox.record_change()
redis.call('HSET', inbox.items_key, id, tab, '/' .. id, data, '#' .. id, data_digest)
redis.call('HSET', inbox.unread_key, id, version .. ' ' .. tab)
redis.call('ZADD', inbox.positions_key, version, id)
local eviction_count = math.max(redis.call('ZCARD', inbox.positions_key) - max_count,
  redis.call('ZCOUNT', inbox.positions_key, 0, inbox.horizon_us))
if eviction_count > 0 then
  for _, evicted_id in ipairs(redis.call('ZRANGE', inbox.positions_key, 0, eviction_count - 1)) do
    inbox.delete_notification(evicted_id)
  end
end
redis.call('PEXPIRE', inbox.positions_key, inbox.ttl_ms)
redis.call('PEXPIRE', inbox.items_key, inbox.ttl_ms)
return { { request_id, version }, inbox.compute_counts(version) }
