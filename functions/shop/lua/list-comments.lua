-- Reads a thread's comments, newest first.
--
-- @param comments_key
-- @param ids_key
-- @param before_id     the exclusive upper bound of the ids
-- @param max_count
-- @param max_bytes     the first comment that exceeds this total is the last one read
-- @return {the thread's comment count, {{id, comment}...}}

local ids = redis.call('ZREVRANGEBYSCORE', ids_key, '(' .. before_id, 0, 'LIMIT', 0, max_count)
local rows, remaining_bytes = {}, tonumber(max_bytes)
for index, id in ipairs(ids) do
  local comment = redis.call('HGET', comments_key, id)
  rows[index] = { id, comment }
  remaining_bytes = remaining_bytes - #comment
  if remaining_bytes < 0 then
    break
  end
end
return { redis.call('ZCARD', ids_key), rows }
