-- One thread of comments. A comment is JSON whose first field is `user`.
--
-- @param feed
-- @param comments_key  the thread's comments by id
-- @param ids_key       their ids, in order
-- @param authors_key   the bucket's index of comments by author
-- @param thread_name

local thread = { feed = feed, comments_key = comments_key, ids_key = ids_key,
  authors_key = authors_key }

function thread.parse_author(comment)
  return comment:match('^{"user":"(.-)"')
end

function thread.build_author_entry(author, comment_id)
  return table.concat({ author, comment_id, thread_name }, ' ')
end

return thread
