-- Writes a cache's config to one bucket, unless the bucket has a newer one.
--
-- @param cache_key
-- @param version      compared as a string
-- @param config_json
-- @param max_version  the newest version that may be replaced; '' is the default config
-- @return 1 if the bucket now has `version`, otherwise 0

local current_version = redis.call('HGET', cache_key, 'version') or ''
if current_version >= version or current_version > max_version then
  return current_version == version and 1 or 0
end
if current_version == '' then
  -- Under the default config, a key has one part.
  redis.call('HSET', cache_key, 'indexed-by', '*')
end
redis.call('HSET', cache_key, 'version', version, 'config', config_json)
return 1
