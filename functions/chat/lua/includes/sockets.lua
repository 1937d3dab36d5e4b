-- The sockets of one partition's users. They are in the same slot as the users' sessions.
--
-- @param connected_key  the users who have sockets, scored by when cleanup last checked them
-- @param now_us
-- @param ttl_ms         the maximum age of a socket
-- @param sessions

local sockets = { connected_key = connected_key, now_us = tonumber(now_us), ttl_ms = ttl_ms }

-- Returns the session_id, opened_us and last_frame_us of a stored socket, as strings.
function sockets.parse_socket(value)
  return value:match('(%S+) (%d+) (%d+)')
end

-- Returns each socket in `key`, as {id, session_id, opened_us, last_frame_us}.
function sockets.list_sockets(key)
  local fields, user_sockets = redis.call('HGETALL', key), {}
  for index = 1, #fields, 2 do
    local session_id, opened_us, last_frame_us = sockets.parse_socket(fields[index + 1])
    user_sockets[#user_sockets + 1] = { id = fields[index], session_id = session_id,
      opened_us = tonumber(opened_us), last_frame_us = tonumber(last_frame_us) }
  end
  return user_sockets
end

-- Stores a socket, with the current time as that of its last frame.
function sockets.save_socket(key, id, session_id, opened_us)
  redis.call('HSET', key, id, string.format('%s %d %d', session_id, opened_us, sockets.now_us))
end

function sockets.has_session(sessions_key, session_id)
  return sessions.find_session(sessions_key, session_id, sockets.now_us) and true or false
end

-- Whether neither the socket nor its session has expired.
function sockets.is_active(socket, sessions_key)
  return socket.opened_us + ttl_ms * 1000 > sockets.now_us
    and sockets.has_session(sessions_key, socket.session_id)
end

return sockets
