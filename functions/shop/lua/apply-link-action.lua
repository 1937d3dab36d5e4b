-- Reads a link, and consumes one use of it or revokes it if `action` requires that.
--
-- @param link_key
-- @param action    'check', 'use' or 'revoke'
-- @return {the link's JSON, the remaining uses or nil}, or nil if the link does not exist

local link, remaining_uses = unpack(redis.call('HMGET', link_key, 'link', 'uses'))
if not link then
  return nil
end

remaining_uses = tonumber(remaining_uses) or false
if action == 'revoke' then
  remaining_uses = 0
elseif action == 'use' and remaining_uses then
  remaining_uses = redis.call('HINCRBY', link_key, 'uses', -1)
end
if remaining_uses == 0 then
  redis.call('DEL', link_key)
end
return { link, remaining_uses }
