-- Adds a member to a room.
--
-- @param room
-- @param user
-- @param max_members
-- @return {status, 0 or nil}

local error_reply = room.check_access()
if error_reply then
  return error_reply
elseif not room.is_actor_owner_or_backend() then
  return { 'not owner', false }
elseif room.is_member(user) then
  return { 'ok', 0 }
elseif room.kind == 'direct' then
  return { 'pair', false }
elseif room.closed then
  return { 'closed', false }
elseif redis.call('HLEN', room.members_key) >= tonumber(max_members) then
  return { 'full', false }
end
room.add_member(user, room.seq)
if room.kind == 'ticket' then
  room.reset_ttl()
end
return { 'ok', 0 }
