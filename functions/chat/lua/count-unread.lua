-- Counts the unread notifications and announcements.
--
-- @param inbox
-- @return {version, count by tab as JSON}

return inbox.compute_counts()
