-- Adds a room to a user's room list, or moves it, at a position above all others.
--
-- @param room_list_key
-- @param now_us
-- @param room_name
-- @return nil

local max_position = redis.call('ZRANGE', room_list_key, -1, -1, 'WITHSCORES')[2]
local position = math.max(now_us, (max_position or 0) + 1)
redis.call('ZADD', room_list_key, string.format('%d', position), room_name)
return nil
