-- Starts a session, and evicts the user's oldest sessions beyond `max_sessions`.
--
-- @param user
-- @param precondition         the account field that authenticated the user, and its value then
-- @param session_id
-- @param max_sessions
-- @param idle_timeout_ms
-- @param ttl_ms
-- @param is_guest
-- @param payer                for a guest, the digest of its IP address, or false
-- @param guest_bytes          the size of a guest's session
-- @param identity             JSON
-- @param roles                JSON, or false for the account's roles
-- @param data                 JSON
-- @param user_agent
-- @param former_guests_key
-- @param former_guest         the guest that the user was until now, or false
-- @param former_guest_ttl_ms
-- @param max_former_guests
-- @param expiring_set
-- @param memory
-- @param quota
-- @return {'started', the expiry in µs if never used}, {'over quota'}, or {'rejected'} if
--   `precondition` fails or the account is disabled

local sessions, sessions_key, now_us = user.sessions, user.sessions_key, user.now_us

if not user.meets_precondition(precondition) or user.has_value('disabled', 'true') then
  return { 'rejected' }
elseif is_guest and select(2, memory.admit_bytes(guest_bytes)) then
  return memory.build_error_reply(), DO_NOT_RECORD
elseif payer and not quota.charge_bytes(payer, guest_bytes) then
  return { 'over quota' }, DO_NOT_RECORD
end

local live_ids = sessions.prune_expired(sessions_key, now_us)
for index = 1, #live_ids + 1 - max_sessions do
  sessions.delete_session(sessions_key, live_ids[index])
end

local session_roles = roles or redis.call('HGET', user.account_key, 'roles') or '[]'
redis.call('HSET', sessions_key, session_id .. '/identity', identity,
  session_id .. '/roles', session_roles, session_id .. '/data', data,
  session_id .. '/agent', user_agent)
if former_guest then
  expiring_set.add_member(former_guests_key, former_guest, now_us, former_guest_ttl_ms,
    max_former_guests)
end
if not is_guest then
  user.record_login()
end
local session = { created = now_us, used = now_us, idle = tonumber(idle_timeout_ms),
  ttl = tonumber(ttl_ms), guest = is_guest, by = precondition.field, payer = payer or nil }
return { 'started', sessions.save_session(sessions_key, session_id, session, now_us) }
