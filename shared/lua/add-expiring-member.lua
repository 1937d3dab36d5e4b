-- Adds a member to an expiring set.
--
-- @param set_key
-- @param member
-- @param now_us
-- @param ttl_ms
-- @param max_size      the set's maximum size, or false for no limit
-- @param expiring_set
-- @return nil

expiring_set.add_member(set_key, member, now_us, ttl_ms, max_size)
return nil
