-- Adds `amount` to a counter.
--
-- @param feed
-- @param counter_key
-- @param amount
-- @return the new value as a string, which Lua does not round; or nil if it would overflow

local reply = redis.pcall('INCRBY', counter_key, amount)
if type(reply) == 'table' then
  return not reply.err:find('overflow') and error(reply)
end
feed.record_change()
return redis.call('GET', counter_key)
