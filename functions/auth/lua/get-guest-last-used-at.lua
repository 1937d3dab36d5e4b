-- Returns the time of the last request of a user who is a guest.
--
-- @param sessions_key
-- @param sessions
-- @return the µs of the guest's last request, or nil for another user

local session = sessions.find_guest_session(sessions_key)
return session and session.used
