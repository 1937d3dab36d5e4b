-- Deletes an entry whose owner has been erased, unless it is in the owner index. Every entry that
-- was written after the erasure is in that index.
--
-- @param erased_owners_key
-- @param entry_key
-- @param owner_digest
-- @param entry_id
-- @param index_member       the entry's member of the owner index
-- @param cache
-- @return 1 if the owner has been erased, otherwise 0

if redis.call('HEXISTS', erased_owners_key, owner_digest) == 0 then
  return 0
end
if not redis.call('ZSCORE', cache.owners_key, index_member) then
  redis.call('UNLINK', entry_key)
  redis.call('HDEL', cache.persistent_key, entry_id)
end
return 1
