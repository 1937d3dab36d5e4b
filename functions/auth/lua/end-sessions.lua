-- Ends one or all of a user's sessions.
--
-- @param user
-- @param session_id  the session to end
-- @param ends_all
-- @return nil

user.end_sessions(function(id) return ends_all or id == session_id end)
return nil
