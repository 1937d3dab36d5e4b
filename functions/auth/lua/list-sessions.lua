-- Lists a user's live sessions, and deletes the expired ones.
--
-- @param sessions_key
-- @param now_us
-- @param sessions
-- @return {id, created_us, used_us, expiry_us, user agent} for each session, oldest first

local now = tonumber(now_us)

local rows = {}
for index, id in ipairs(sessions.prune_expired(sessions_key, now)) do
  local session = sessions.find_session(sessions_key, id, now)
  local user_agent = redis.call('HGET', sessions_key, id .. '/agent')
  rows[index] = { id, session.created, session.used, sessions.get_expiry_us(session), user_agent }
end
return rows
