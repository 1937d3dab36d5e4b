-- Deletes a notification, if it exists.
--
-- @param inbox
-- @param id
-- @return {is_changed, counts}

local deleted_count = inbox.delete_notification(id)
return { deleted_count, inbox.compute_counts(deleted_count == 1 and inbox.record_change()) }
