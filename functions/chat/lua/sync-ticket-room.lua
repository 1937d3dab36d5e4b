-- Applies one revision of a ticket to its room, unless a later revision has been applied.
--
-- @param room
-- @param room_name
-- @param revision
-- @param customer
-- @param agent            or false
-- @param lease_expiry_us  when `agent` stops being a member, or false
-- @param has_ended        whether the ticket is closed or cancelled
-- @return nil

if tonumber(revision) < tonumber(redis.call('HGET', room.key, 'revision') or 0) then
  return nil
end
redis.call('HSET', room.key, 'room', room_name, 'kind', 'ticket', 'revision', revision)
if not room.kind then
  room.add_member(customer, 0)
end
if room.agent and room.agent ~= agent then
  redis.call('HDEL', room.members_key, room.agent)
end
redis.call('HDEL', room.key, 'agent', 'lease')
if agent and agent ~= customer then
  room.add_member(agent, 0)
  if lease_expiry_us then
    redis.call('HSET', room.key, 'agent', agent, 'lease', lease_expiry_us)
  end
end
if has_ended then
  room.set_closed_by({ [''] = true })
end
room.reset_ttl()
return nil
