-- Verifies a code. A match or the last allowed failure deletes the stored code.
--
-- @param code_key
-- @param attempts_key       the log of failed attempts
-- @param code_hash          the hash of the submitted code
-- @param now_us
-- @param attempt_id
-- @param max_attempts
-- @param attempt_window_ms
-- @param known_addresses    those of the phone
-- @param rate_limit
-- @return {'right', 'wrong' or 'none', remaining attempts}

local stored_hash = redis.call('GET', code_key)
local prefix = known_addresses.get_attempt_prefix(attempt_id, now_us)
local wait_us, attempt_count =
  rate_limit.get_wait_us_for_prefix(attempts_key, max_attempts, attempt_window_ms, now_us, prefix)
if not stored_hash or wait_us > 0 then
  return { 'none', 0 }
end

-- The attempt is logged first, so that a full store that cannot count it compares nothing.
rate_limit.log_attempt(attempts_key, attempt_id, attempt_window_ms, now_us)
if code_hash == stored_hash then
  redis.call('DEL', code_key, attempts_key)
  return { 'right', 0 }
end
local remaining_attempts = max_attempts - attempt_count - 1
if remaining_attempts == 0 then
  redis.call('DEL', code_key)
end
return { 'wrong', remaining_attempts }
