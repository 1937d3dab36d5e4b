-- Scans one batch of a feed, and removes the changes whose entity id contains the user.
--
-- @param log_key  the feed's entity ids
-- @param user     the user's name
-- @param cursor   the ZSCAN cursor, or empty for the first batch
-- @return the next cursor, or nil if the scan is complete

local next_cursor, rows = unpack(redis.call('ZSCAN', log_key, tonumber(cursor) or 0,
  'MATCH', '*"user":"' .. user .. '"*', 'COUNT', 500))
for index = 1, #rows, 2 do
  redis.call('ZREM', log_key, rows[index])
end
return next_cursor ~= '0' and next_cursor
