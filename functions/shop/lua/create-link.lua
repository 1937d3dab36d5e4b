-- Stores a new link.
--
-- @param link_key
-- @param link      JSON
-- @param max_uses  or false for no limit
-- @param ttl_ms
-- @return nil

redis.call('HSET', link_key, 'link', link, 'uses', max_uses or '')
redis.call('PEXPIRE', link_key, ttl_ms)
return nil
