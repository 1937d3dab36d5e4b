-- Replaces the data of a live session by compare-and-swap. Only a success stores anything.
--
-- @param sessions_key
-- @param now_us
-- @param session_id
-- @param expected_data  the JSON that the caller read
-- @param new_data
-- @param sessions
-- @return '' if replaced, 'conflict' if the data has changed, or 'ended' if the session has ended

if not sessions.find_session(sessions_key, session_id, tonumber(now_us)) then
  return 'ended', DO_NOT_RECORD
end
local data_field = session_id .. '/data'
if redis.call('HGET', sessions_key, data_field) ~= expected_data then
  return 'conflict', DO_NOT_RECORD
end
redis.call('HSET', sessions_key, data_field, new_data)
return ''
