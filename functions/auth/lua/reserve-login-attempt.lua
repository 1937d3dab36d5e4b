-- Reserves a slot for a login attempt, if no rule would be exceeded even if every pending attempt
-- failed.
--
-- @param failures_key     the log of failed attempts
-- @param pending_key      the log of attempts whose password is being verified
-- @param now_us
-- @param attempt_id
-- @param pending_ttl_ms   how long a reservation lasts if its function crashes
-- @param rules            {limit, window_ms, prefix of the attempt ids that count or false}
-- @param known_addresses  empty for the log of an IP address
-- @param rate_limit
-- @return 0 if reserved, the µs until enough failures expire, or -1 if only pending attempts block

local default_prefix = known_addresses.get_attempt_prefix(attempt_id, now_us)

local wait_us, is_blocked = 0, false
for _, rule in ipairs(rules) do
  local limit, prefix = tonumber(rule.limit), rule.prefix or default_prefix
  local rule_wait_us, failure_count =
    rate_limit.get_wait_us_for_prefix(failures_key, limit, rule.window_ms, now_us, prefix)
  local pending_count =
    #rate_limit.list_times(pending_key, pending_ttl_ms, now_us, prefix, attempt_id)
  wait_us = math.max(wait_us, rule_wait_us)
  is_blocked = is_blocked or failure_count + pending_count >= limit
end

if wait_us == 0 and not is_blocked then
  rate_limit.log_attempt(pending_key, attempt_id, pending_ttl_ms, now_us)
  return 0
end
redis.call('ZREM', pending_key, attempt_id)
return wait_us > 0 and wait_us or -1
