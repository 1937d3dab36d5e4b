-- Finds a live session, and counts the request as a use of it.
--
-- @param sessions_key        the user's sessions
-- @param pending_writes_key  the user's requests that may still write
-- @param history_keys        the user's view and search lists
-- @param now_us
-- @param user_id
-- @param session_id
-- @param loads_data          whether to return the session's data
-- @param write_id            the request's id if it may write, or false
-- @param write_ttl_ms        how long an erasure waits for the request
-- @param charge_bytes        what to charge to the quota, or false
-- @param limits              at most one {log_key, attempt_id, limit, window_ms}
-- @param sessions
-- @param presence
-- @param rate_limit
-- @param expiring_set
-- @param quota
-- @return {wait_us, expiry_us, the charged payer or nil, the bytes that it had used, identity,
--   roles, data or nil}, or nil

local now = tonumber(now_us)
local session = sessions.find_session(sessions_key, session_id, now)
if not session then
  return nil
end

-- A full store cannot record the use, but users may still read and log out. This write changes
-- nothing, and only detects that case.
local probe = redis.pcall('HSETNX', sessions_key, session_id, '')
local is_store_full = type(probe) == 'table' and probe.err:find('^OOM')
local expiry_us = sessions.get_expiry_us(session)
if is_store_full then
  -- A full store accepts a script whose first write is a removal. So the rate limit still applies,
  -- and a user can still log out and delete.
  redis.call('ZREM', pending_writes_key, '')
else
  session.used = math.max(session.used, now)
  expiry_us = sessions.save_session(sessions_key, session_id, session, now)
  if session.guest then
    sessions.sync_guest_ttls(sessions_key, history_keys)
  else
    presence.record_request(user_id, now)
  end
end
if write_id then
  expiring_set.add_member(pending_writes_key, write_id, now, write_ttl_ms)
end

local limit = limits[1]
local wait_us = limit
  and rate_limit.acquire_permit(limit.log_key, limit.attempt_id, limit.limit, limit.window_ms, now)
  or 0
local payer = charge_bytes and wait_us == 0 and (session.payer or user_id)
local used_bytes = payer and select(2, quota.charge_bytes(payer, charge_bytes))
local fields = { session_id .. '/identity', session_id .. '/roles' }
fields[3] = loads_data and session_id .. '/data' or nil
return { wait_us, expiry_us, payer, used_bytes or 0,
  unpack(redis.call('HMGET', sessions_key, unpack(fields))) }
