-- Lists the sockets of some users of one partition.
--
-- @param sockets
-- @param users    {{sockets_key, sessions_key}...}
-- @return {{zero-based index in `users`, connection_id, opened_us, last_frame_us, is_active}...}

local rows = {}
for index, user in ipairs(users) do
  for _, socket in ipairs(sockets.list_sockets(user.sockets_key)) do
    rows[#rows + 1] = { index - 1, socket.id, socket.opened_us, socket.last_frame_us,
      sockets.is_active(socket, user.sessions_key) and 1 or 0 }
  end
end
return rows
