-- Removes one batch of expired changes.
--
-- @param feed
-- @return the number of changes removed

return feed.trim_expired(250)
