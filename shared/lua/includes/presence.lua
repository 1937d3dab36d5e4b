-- The active users of one partition. Timestamps decide, so events may arrive in any order; at equal
-- timestamps the later arrival wins. `at_us` is a number.
--
-- @param logins_key   users, scored by their last login
-- @param seen_key     users, scored by their last request
-- @param logouts_key  users, scored by their last logout from all sessions
-- @param ttl_ms       how long each key outlives its last write

local presence = {}

local function get_last_time(key, user_id)
  return tonumber(redis.call('ZSCORE', key, user_id)) or 0
end

local function record_time(key, user_id, at_us)
  redis.call('ZADD', key, 'GT', at_us, user_id)
  redis.call('PEXPIRE', key, ttl_ms)
end

function presence.record_request(user_id, at_us)
  record_time(seen_key, user_id, at_us)
end

function presence.record_login(user_id, at_us)
  if at_us >= get_last_time(logouts_key, user_id) then
    record_time(logins_key, user_id, at_us)
    record_time(seen_key, user_id, at_us)
  end
end

function presence.record_logout(user_id, at_us)
  for _, key in ipairs({ logins_key, seen_key }) do
    if at_us >= get_last_time(key, user_id) then
      redis.call('ZREM', key, user_id)
    end
  end
  record_time(logouts_key, user_id, at_us)
end

-- Returns a timestamp for an event in this script: not before a stored one, even if clocks differ.
function presence.get_event_time(user_id, now_us)
  return math.max(now_us, get_last_time(logins_key, user_id), get_last_time(seen_key, user_id),
    get_last_time(logouts_key, user_id))
end

return presence
