-- Removes a socket, and removes its user from the connected users if they have no other.
--
-- @param sockets
-- @param sockets_key    the user's sockets
-- @param user_id
-- @param connection_id  or false to remove only a user who has no socket
-- @return the number of removed sockets

local removed_count = redis.call('HDEL', sockets_key, connection_id or '')
if redis.call('EXISTS', sockets_key) == 0 then
  redis.call('ZREM', sockets.connected_key, user_id)
end
return removed_count
