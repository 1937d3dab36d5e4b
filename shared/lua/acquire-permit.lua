-- Logs an attempt if the rate limit allows it.
--
-- @param log_key     the allowed attempts, scored by time
-- @param now_us
-- @param attempt_id
-- @param limit       the maximum number of attempts in the window
-- @param window_ms
-- @param rate_limit
-- @return 0, or the µs until an attempt would be allowed

return rate_limit.acquire_permit(log_key, attempt_id, limit, window_ms, now_us)
