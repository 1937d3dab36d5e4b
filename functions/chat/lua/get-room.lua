-- Reads a room and the actor's membership.
--
-- @param room
-- @param loads_members  whether to list the members
-- @return {status, {kind, name, owner, is_closed, seq, last_sent_us, retained_count, joined_seq,
--   read_seq, {member...}} or nil}

local error_reply = room.check_access()
if error_reply then
  return error_reply
end
local joined_seq, read_seq = room.get_membership(room.actor or '')
local members = loads_members and redis.call('HKEYS', room.members_key) or {}
return { 'ok', {
  room.kind, room.name ~= '' and room.name, room.owner, room.closed and 1 or 0, room.seq,
  room.last_sent_us or false, room.count_retained_messages(), joined_seq or false,
  read_seq or false, members,
} }
