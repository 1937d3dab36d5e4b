-- Appends a ticket to the queue, unless the user has an open one.
--
-- @param desk
-- @param user
-- @param subject_json
-- @param may_create_desk
-- @return {'ok', {is_new, ticket row}}, {'missing', nil} if the desk would have to be created, or
--   nil to run again. The reply that is recorded for retries has an empty subject, so that no
--   subject is stored twice.

if not may_create_desk and redis.call('EXISTS', desk.key) == 0 then
  return { 'missing', false }, DO_NOT_RECORD
elseif not desk.process_expired_tickets() then
  return nil, DO_NOT_RECORD
end
local open_id, last_id = unpack(redis.call('HMGET', desk.key, '/' .. user, 'id'))
local ticket = open_id and desk.load_ticket(open_id)

if not ticket then
  local id = string.format('%d', math.max(desk.now_us, (last_id or 0) + 1))
  ticket = { id = id, user = user, revision = 0, turns = 0, has_room = true }
  redis.call('HSET', desk.key, 'name', desk.name, 'id', id, '/' .. user, id)
  redis.call('HSET', desk.tickets_key, '/' .. id, subject_json)
  desk.update_ticket(ticket, 'waiting', nil, id + desk.max_wait_us)
  desk.add_outbox_entry(ticket)
elseif not ticket.has_room then
  ticket.has_room = true
  desk.update_ticket(ticket, ticket.status, ticket.agent, ticket.due)
  desk.add_outbox_entry(ticket)
end

local is_new, row = open_id and 0 or 1, desk.build_row(ticket)
local recorded_row = { unpack(row) }
recorded_row[desk.SUBJECT_INDEX] = ''
return { 'ok', { is_new, row } }, { 'ok', { is_new, recorded_row } }
