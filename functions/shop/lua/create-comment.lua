-- Adds a comment to a thread.
--
-- @param thread
-- @param comment    JSON
-- @param parent_id  or false
-- @return the comment's id, or nil if the thread has no comment `parent_id`

if parent_id and redis.call('HEXISTS', thread.comments_key, parent_id) == 0 then
  return nil
end
local id = thread.feed.record_change(true)
redis.call('HSET', thread.comments_key, id, comment)
redis.call('ZADD', thread.ids_key, id, id)
local author = thread.parse_author(comment)
redis.call('ZADD', thread.authors_key, 0, thread.build_author_entry(author, id))
return id
