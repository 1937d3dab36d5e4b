-- Closes a room to new messages.
--
-- @param room
-- @return {status, 0 or nil}

local error_reply = room.check_access()
if error_reply then
  return error_reply
elseif room.actor and room.kind == 'ticket' then
  return { 'ticket', false }
elseif room.kind ~= 'direct' and not room.is_actor_owner_or_backend() then
  return { 'not owner', false }
end

local closed_by = room.get_closed_by()
closed_by[room.actor or ''] = true
room.set_closed_by(closed_by)
room.add_participant(room.actor or '')
-- A closed direct room has no TTL, or the other member could reopen it after it expires.
if room.kind ~= 'direct' and not room.closed then
  room.reset_ttl()
end
return { 'ok', 0 }
