-- Records an erased user in one bucket, unless all its entries are in the owner index.
--
-- @param cache_key
-- @param erased_owners_key
-- @param owner_part         the digest of the name of the part that identifies the owner
-- @param owner_digest
-- @return nil

local indexed_by = redis.call('HGET', cache_key, 'indexed-by')
if indexed_by ~= '*' and indexed_by ~= owner_part then
  redis.call('HSET', erased_owners_key, owner_digest, '')
  redis.call('HSET', cache_key, 'has-erased-owners', '')
end
return nil
