-- Deletes a counter.
--
-- @param feed
-- @param counter_key
-- @return nil

if redis.call('DEL', counter_key) == 1 then
  feed.record_change()
end
return nil
