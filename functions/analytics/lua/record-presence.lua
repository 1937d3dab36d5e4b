-- Applies logins and logouts to the users of one partition.
--
-- @param presence
-- @param events    each subject is 'login/<user id>' or 'logout/<user id>'
-- @return the number of new events

local handlers = { login = presence.record_login, logout = presence.record_logout }

return events.apply_new(function(subject, at_us)
  local event_type, user_id = subject:match('(.-)/(.*)')
  handlers[event_type](user_id, tonumber(at_us))
end)
