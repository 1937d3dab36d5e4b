-- Stores a shift, if the records that the caller read are unchanged.
--
-- @param feed
-- @param shifts_key       the user's shifts, by id
-- @param user_shifts_key  the user's shifts, in order
-- @param site_shifts_key  the site's shifts, in order
-- @param shift_id
-- @param record           for a new shift, the feed's version replaces its first '#'
-- @param old_record       the shift's expected record, or false if it is new
-- @param checks_latest    whether to compare `latest_record`
-- @param latest_record    the user's expected latest record, or false if they have none
-- @param retention_bound  records that sort before it have expired
-- @param ttl_ms
-- @return the stored record, or nil if an expected record has changed

if old_record ~= redis.call('HGET', shifts_key, shift_id) then
  return nil, DO_NOT_RECORD
end
if checks_latest
  and latest_record ~= (redis.call('ZRANGE', user_shifts_key, -1, -1)[1] or false) then
  return nil, DO_NOT_RECORD
end

local version = feed.record_change(not old_record)
local stored_id, stored_record = shift_id, record
if not old_record then
  stored_id, stored_record = 's' .. version, (record:gsub('#', version, 1))
end
redis.call('HSET', shifts_key, stored_id, stored_record)
redis.call('PEXPIRE', shifts_key, ttl_ms)
for _, key in ipairs({ user_shifts_key, site_shifts_key }) do
  if old_record then
    redis.call('ZREM', key, old_record)
  end
  redis.call('ZADD', key, 0, stored_record)
  redis.call('PEXPIRE', key, ttl_ms)
  local expired_records = redis.call('ZRANGEBYLEX', key, '-', '(' .. retention_bound, 'LIMIT', 0, 4)
  for _, expired_record in ipairs(expired_records) do
    redis.call('ZREM', key, expired_record)
    redis.call('HDEL', shifts_key, expired_record:match('s%d+'))
  end
end
return stored_record
