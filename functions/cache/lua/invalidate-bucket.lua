-- Increments one bucket's generation, which invalidates its entries and fill leases.
--
-- @param cache_key
-- @param persistent_key     the entries that never expire
-- @param owners_key         the owner index
-- @param erased_owners_key
-- @return nil

redis.call('UNLINK', persistent_key, owners_key, erased_owners_key)
redis.call('HINCRBY', cache_key, 'generation', 1)
redis.call('HDEL', cache_key, 'has-erased-owners')
redis.call('HSET', cache_key, 'indexed-by', '*')
return nil
