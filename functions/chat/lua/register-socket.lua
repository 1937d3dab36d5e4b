-- Adds a socket to a user's sockets, and evicts the oldest ones beyond `max_count`.
--
-- @param sockets
-- @param sockets_key    the user's sockets
-- @param sessions_key   the user's sessions
-- @param user_id
-- @param connection_id
-- @param session_id
-- @param max_count
-- @return {evicted connection id...}, or nil if the session has ended

if not sockets.has_session(sessions_key, session_id) then
  return nil
end
local other_sockets = sockets.list_sockets(sockets_key)
table.sort(other_sockets, function(left, right) return left.opened_us < right.opened_us end)
sockets.save_socket(sockets_key, connection_id, session_id, sockets.now_us)
redis.call('ZADD', sockets.connected_key, 'NX', 0, user_id)
redis.call('PEXPIRE', sockets_key, sockets.ttl_ms)
redis.call('PEXPIRE', sockets.connected_key, sockets.ttl_ms)

local evicted_ids = {}
for index = 1, #other_sockets + 1 - max_count do
  evicted_ids[index] = other_sockets[index].id
  redis.call('HDEL', sockets_key, evicted_ids[index])
end
return evicted_ids
