-- Removes rooms from a user's room list by position, so a room that was rejoined meanwhile stays.
--
-- @param room_list_key
-- @param positions
-- @return nil

for _, position in ipairs(positions) do
  redis.call('ZREMRANGEBYSCORE', room_list_key, position, position)
end
return nil
