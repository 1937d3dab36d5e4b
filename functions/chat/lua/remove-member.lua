-- Removes a member from a room. Leaving is idempotent, so it also succeeds for a non-member.
--
-- @param room
-- @param user
-- @return {status, 0 or nil}

if user == room.actor and room.kind == 'ticket' and not room.closed and room.is_member(user) then
  return { 'ticket', false }
elseif user ~= room.actor then
  local error_reply = room.check_access()
  if error_reply then
    return error_reply
  elseif not room.is_actor_owner_or_backend() then
    return { 'not owner', false }
  end
end
redis.call('HDEL', room.members_key, user)
return { 'ok', 0 }
