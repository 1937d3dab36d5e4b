-- Creates a room unless it exists. For an existing direct room, it adds both members again and
-- reverts the closes of the creator and of the caller, which can be the backend.
--
-- @param room
-- @param room_name
-- @param kind          'direct' or 'group'
-- @param display_name  or false
-- @param members       the first is the creator
-- @return {'ok', 'open' or 'closed' or 'retired'}

local creator = members[1]

if not room.kind then
  redis.call('HSET', room.key, 'room', room_name, 'kind', kind)
  if kind == 'group' then
    redis.call('HSET', room.key, 'owner', creator, 'name', display_name or '')
    room.add_participant(creator)
  end
elseif kind == 'group' then
  return { 'ok', room.closed and 'closed' or 'open' }
elseif redis.call('HEXISTS', room.key, 'retired') == 1 then
  return { 'ok', 'retired' }
end
for _, member in ipairs(members) do
  room.add_member(member, room.seq)
  if kind == 'direct' then
    room.add_participant(member)
  end
end

if not room.closed then
  return { 'ok', 'open' }
end
local closed_by = room.get_closed_by()
closed_by[creator], closed_by[room.actor or ''] = nil, nil
if next(closed_by) then
  room.set_closed_by(closed_by)
  return { 'ok', 'closed' }
end
redis.call('HDEL', room.key, 'closed')
return { 'ok', 'open' }
