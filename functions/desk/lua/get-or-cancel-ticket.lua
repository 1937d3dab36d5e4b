-- Reads a ticket. With `is_cancelling`, it first cancels the ticket unless that has ended.
--
-- @param desk
-- @param ticket_id
-- @param required_owner  the user who must own the ticket, or false
-- @param is_cancelling
-- @return {status, ticket row or nil}, or nil to run again

if not desk.process_expired_tickets() then
  return nil
end
local ticket = desk.load_ticket(ticket_id)
if required_owner and not (ticket and ticket.user == required_owner) then
  return { 'not owner', false }
elseif not ticket then
  return { 'missing', false }
elseif is_cancelling and (ticket.status == 'waiting' or ticket.status == 'assigned') then
  desk.end_ticket(ticket, 'cancelled', desk.now_us)
end
return { 'ok', desk.build_row(ticket) }
