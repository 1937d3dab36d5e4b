-- Adds or removes a user's reaction to an item.
--
-- @param feed
-- @param reactions_key      the user's items in this bucket
-- @param counts_key
-- @param count_field        the item's field in `counts_key`
-- @param item
-- @param is_present         true to add the reaction, false to remove it
-- @param is_wishlist_event  whether adding it is a `wishlist` event
-- @param outbox
-- @return {1 if the reaction changed, the item's count}

if is_present == (redis.call('ZSCORE', reactions_key, item) ~= false) then
  return { 0, redis.call('HGET', counts_key, count_field) or 0 }
elseif is_present then
  redis.call('ZADD', reactions_key, feed.record_change(), item)
  if is_wishlist_event then
    outbox.add_event('wishlist', item)
  end
else
  redis.call('ZREM', reactions_key, item)
  feed.record_change()
end

local count = redis.call('HINCRBY', counts_key, count_field, is_present and 1 or -1)
if count == 0 then
  redis.call('HDEL', counts_key, count_field)
end
return { 1, count }
