-- Renews an agent's lease on a ticket, or closes the ticket.
--
-- @param desk
-- @param ticket_id
-- @param agent
-- @param is_closing
-- @param lease_ms    the duration of the renewed lease, or false for the previous duration
-- @return {status, ticket row or nil}, or nil to run again

if not desk.process_expired_tickets() then
  return nil
end
local ticket = desk.load_ticket(ticket_id)
if not ticket then
  return { 'missing', false }
elseif ticket.agent == agent and ticket.status == 'closed' and is_closing then
  return { 'ok', desk.build_row(ticket) }
elseif ticket.agent ~= agent or ticket.status ~= 'assigned' then
  return { 'lost', false }
elseif is_closing then
  desk.end_ticket(ticket, 'closed', desk.now_us)
else
  ticket.lease = lease_ms and lease_ms * 1000 or ticket.lease
  desk.update_ticket(ticket, 'assigned', agent, desk.now_us + ticket.lease)
end
return { 'ok', desk.build_row(ticket) }
