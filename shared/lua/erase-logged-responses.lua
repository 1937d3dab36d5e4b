-- Removes a user's responses from one page of a retry log.
--
-- @param log_key
-- @param owner_prefix
-- @param cursor
-- @param retry_log
-- @return the next cursor, or nil after the last page

local next_cursor, fields = unpack(redis.call('HSCAN', log_key, cursor, 'COUNT', '250'))
for index = 1, #fields, 2 do
  local block = fields[index + 1]
  if block:find(owner_prefix, 1, true) then
    redis.call('HSET', log_key, fields[index], retry_log.remove_entries(block, owner_prefix))
  end
end
return next_cursor ~= '0' and next_cursor
