-- Deletes a ticket's outbox entry, unless the ticket has changed since `synced_revision`.
--
-- @param desk
-- @param ticket_id
-- @param synced_revision  the revision that has been applied to the room
-- @return nil

local ticket = desk.load_ticket(ticket_id)
if not ticket or ticket.revision == tonumber(synced_revision) then
  desk.delete_outbox_entry(ticket_id)
end
return nil
