-- Reserves a slot in a phone's send log, unless a rule is exceeded or no verification attempt
-- remains for the new code.
--
-- @param sends_key          the log of the codes sent to the phone
-- @param attempts_key       the log of failed verification attempts
-- @param sent_marker_key    exists if this operation has already sent a code
-- @param now_us
-- @param attempt_id
-- @param max_attempts       the limit on failed verification attempts
-- @param attempt_window_ms
-- @param rules              {limit, window_ms} for sends, with the longest window first
-- @param known_addresses    those of the phone
-- @param rate_limit
-- @return {0 if reserved, the µs to wait, or nil if already sent; the µs until the next send}

local prefix = known_addresses.get_attempt_prefix(attempt_id, now_us)

local function get_max_wait_us()
  local wait_us =
    rate_limit.get_wait_us_for_prefix(attempts_key, max_attempts, attempt_window_ms, now_us, prefix)
  for _, rule in ipairs(rules) do
    local rule_wait_us =
      rate_limit.get_wait_us_for_prefix(sends_key, rule.limit, rule.window_ms, now_us, prefix)
    wait_us = math.max(wait_us, rule_wait_us)
  end
  return wait_us
end

if redis.call('EXISTS', sent_marker_key) == 1 then
  return { false, get_max_wait_us() }
end
local wait_us = redis.call('ZSCORE', sends_key, attempt_id) and 0 or get_max_wait_us()
if wait_us == 0 then
  rate_limit.log_attempt(sends_key, attempt_id, rules[1].window_ms, now_us)
end
return { wait_us, get_max_wait_us() }
