-- Releases the slot of a login attempt, and logs the attempt if it failed.
--
-- @param failures_key    the log of failed attempts
-- @param pending_key     the log of attempts whose password is being verified
-- @param now_us
-- @param attempt_id
-- @param failure_ttl_ms  how long the failure is retained, or false if the attempt did not fail
-- @param rate_limit
-- @return nil

redis.call('ZREM', pending_key, attempt_id)
if failure_ttl_ms then
  rate_limit.log_attempt(failures_key, attempt_id, failure_ttl_ms, now_us)
end
return nil
