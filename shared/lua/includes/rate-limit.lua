-- Sliding-window rate limits. A log is a sorted set of the allowed attempts, scored by time.

local rate_limit = {}

-- Returns the µs until the log has fewer than `limit` attempts in `window_ms`, or 0 if it has now.
function rate_limit.get_wait_us(key, limit, window_ms, now_us)
  local blocking_us = redis.call('ZRANGE', key, limit - 1, limit - 1, 'REV', 'WITHSCORES')[2]
  return blocking_us and math.max(blocking_us + window_ms * 1000 - now_us, 0) or 0
end

-- Returns the times, oldest first, of the attempts in `window_ms` whose ids start with `prefix`,
-- except for the attempt `excluded_id`.
function rate_limit.list_times(key, window_ms, now_us, prefix, excluded_id)
  local start_us = now_us - window_ms * 1000 + 1
  local entries = redis.call('ZRANGEBYSCORE', key, start_us, '+inf', 'WITHSCORES')
  local times = {}
  for index = 1, #entries, 2 do
    if entries[index] ~= excluded_id and entries[index]:sub(1, #prefix) == prefix then
      times[#times + 1] = entries[index + 1]
    end
  end
  return times
end

-- Like `get_wait_us`, for the attempts whose ids start with `prefix`. Also returns their number.
function rate_limit.get_wait_us_for_prefix(key, limit, window_ms, now_us, prefix)
  local times = rate_limit.list_times(key, window_ms, now_us, prefix)
  local blocking_us = times[#times - limit + 1]
  return blocking_us and blocking_us + window_ms * 1000 - now_us or 0, #times
end

-- Adds an attempt, and removes those older than `window_ms`.
function rate_limit.log_attempt(key, attempt_id, window_ms, now_us)
  -- Adding comes first, since a full store rejects only a script's first write.
  redis.call('ZADD', key, now_us, attempt_id)
  redis.call('ZREMRANGEBYSCORE', key, '-inf', now_us - window_ms * 1000)
  redis.call('PEXPIRE', key, window_ms)
end

-- Like `get_wait_us`, and logs the attempt if it is allowed. An `attempt_id` counts once.
function rate_limit.acquire_permit(key, attempt_id, limit, window_ms, now_us)
  if redis.call('ZSCORE', key, attempt_id) then
    return 0
  end
  local wait_us = rate_limit.get_wait_us(key, limit, window_ms, now_us)
  if wait_us == 0 then
    rate_limit.log_attempt(key, attempt_id, window_ms, now_us)
  end
  return wait_us
end

return rate_limit
