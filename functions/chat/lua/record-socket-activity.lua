-- Sets the time of a socket's last frame to the current time.
--
-- @param sockets
-- @param sockets_key    the user's sockets
-- @param connection_id
-- @return 1, or 0 if the socket is not registered

local stored_socket = redis.call('HGET', sockets_key, connection_id)
local session_id, opened_us = sockets.parse_socket(stored_socket or '')
if not session_id then
  return 0
end
sockets.save_socket(sockets_key, connection_id, session_id, opened_us)
return 1
