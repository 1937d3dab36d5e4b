-- Finds a user's tickets in one batch of a scan. An erasure deletes them, and removes the user as
-- the agent of other tickets.
--
-- @param desk
-- @param user
-- @param cursor      or false for the first batch
-- @param is_erasing
-- @return {'ok', {{ticket row...}, the next cursor or nil}}, or nil to run again

if not desk.process_expired_tickets() then
  return nil
end

local next_cursor, entries =
  unpack(redis.call('ZSCAN', desk.due_key, tonumber(cursor) or 0, 'COUNT', 50))
local rows = {}
for index = 1, #entries, 2 do
  local ticket = desk.load_ticket(entries[index])
  if ticket and ticket.user == user and is_erasing then
    desk.delete_ticket(ticket)
    redis.call('HDEL', desk.key, '/' .. user)
  elseif ticket and ticket.user == user then
    rows[#rows + 1] = desk.build_row(ticket)
  elseif ticket and ticket.agent == user and is_erasing then
    if ticket.status == 'assigned' then
      desk.requeue_ticket(ticket, desk.now_us)
    else
      desk.update_ticket(ticket, ticket.status, nil, ticket.due)
    end
  end
end
return { 'ok', { rows, next_cursor ~= '0' and next_cursor } }
