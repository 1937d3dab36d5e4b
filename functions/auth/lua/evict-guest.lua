-- Deletes a guest's session and history, unless the session has been used after `last_used_us`,
-- or one of its requests may still write.
--
-- @param sessions_key
-- @param pending_writes_key
-- @param history_keys
-- @param last_used_us
-- @param sessions
-- @return 1 if the guest was evicted, otherwise 0

local session = sessions.find_guest_session(sessions_key)
if not session or session.used > tonumber(last_used_us)
  or redis.call('EXISTS', pending_writes_key) == 1 then
  return 0
end
redis.call('UNLINK', sessions_key, unpack(history_keys))
return 1
