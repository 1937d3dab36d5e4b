-- Deletes a comment, if it exists.
--
-- @param thread
-- @param comment_id
-- @param expected_author  or false for any author
-- @return 0 if the comment has another author, or else 1

local comment = redis.call('HGET', thread.comments_key, comment_id)
if not comment then
  return 1
end
local author = thread.parse_author(comment)
if expected_author and expected_author ~= author then
  return 0
end
redis.call('HDEL', thread.comments_key, comment_id)
redis.call('ZREM', thread.ids_key, comment_id)
redis.call('ZREM', thread.authors_key, thread.build_author_entry(author, comment_id))
thread.feed.record_change()
return 1
