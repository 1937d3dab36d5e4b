-- Deletes an entry, and revokes its fill lease.
--
-- @param entry_key
-- @param lease_key
-- @param entry_id
-- @param index_member  the entry's member of the owner index, or false
-- @param cache
-- @return nil

redis.call('UNLINK', entry_key, lease_key)
redis.call('HDEL', cache.persistent_key, entry_id)
if index_member then
  redis.call('ZREM', cache.owners_key, index_member)
end
return nil
