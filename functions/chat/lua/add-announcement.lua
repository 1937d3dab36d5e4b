-- Adds an announcement to one bucket's copy. Deletes expired announcements, and the oldest ones
-- beyond `max_count`.
--
-- @param announcements
-- @param id
-- @param expiry_us
-- @param ttl_ms
-- @param tab
-- @param data
-- @param max_count
-- @param request_id
-- @return `request_id`, so that a retry gets the id of the request that added the announcement

local version = announcements.get_next_version()
local fields, unexpired = redis.call('HGETALL', announcements.entries_key), {}
-- The position is a version of the bucket plus one, so it never equals a notification's.
redis.call('HSET', announcements.entries_key,
  id, string.format('%d %s %s', version + 1, expiry_us, tab),
  '/version', string.format('%d', version))
redis.call('HSET', announcements.data_key, id, data)
for index = 1, #fields, 2 do
  local position, entry_expiry_us = announcements.parse_entry(fields[index + 1])
  if position and announcements.is_expired(entry_expiry_us) then
    announcements.delete_entry(fields[index])
  elseif position then
    unexpired[#unexpired + 1] = { id = fields[index], position = tonumber(position) }
  end
end
table.sort(unexpired, function(left, right) return left.position < right.position end)
for index = 1, #unexpired + 1 - max_count do
  announcements.delete_entry(unexpired[index].id)
end
-- `entries_key` has no TTL, since `/version` must not decrease when the last announcement expires.
if redis.call('PTTL', announcements.data_key) < tonumber(ttl_ms) then
  redis.call('PEXPIRE', announcements.data_key, ttl_ms)
end
return request_id
