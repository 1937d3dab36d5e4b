-- Grants the lease to fill an entry, unless the entry is fresh or another caller holds the lease.
--
-- The TTL of `lease_key` is `lease_ms` + `grace_ms`, so the store's clock decides when it expires.
--
-- @param entry_key
-- @param lease_key
-- @param entry_id
-- @param now_us
-- @param config_version  the version of the caller's config
-- @param awaited_lease   the lease that the caller has been waiting for, or false
-- @param new_lease
-- @param lease_ms        false to only check whether the lease is available
-- @param grace_ms
-- @param index_member    the entry's member of the owner index, or false
-- @param cache
-- @param memory
-- @return {'filled', JSON}, {'mine' or 'taken', lease}, or {'free', 'failed' or 'outdated', ''}

-- With its retry record.
local LEASE_BYTES = 600

if config_version ~= (redis.call('HGET', cache.key, 'version') or '') then
  return { 'outdated', '' }, DO_NOT_RECORD
end
local entry = redis.call('GET', entry_key) or redis.call('HGET', cache.persistent_key, entry_id)
if entry then
  local generation, fresh_until_us, json_start = entry:match('^(%d+) (%d+) ()')
  if generation == cache.generation and tonumber(fresh_until_us) > tonumber(now_us) then
    return { 'filled', entry:sub(json_start) }, DO_NOT_RECORD
  end
end

local current_lease, failed_lease = unpack(redis.call('HMGET', lease_key, 'lease', 'failed'))
if awaited_lease and failed_lease == awaited_lease then
  return { 'failed', '' }, DO_NOT_RECORD
elseif cache.is_lease_valid(lease_key, current_lease or '')
  and redis.call('PTTL', lease_key) > tonumber(grace_ms) then
  return { 'taken', current_lease }, DO_NOT_RECORD
elseif not lease_ms then
  return { 'free', '' }, DO_NOT_RECORD
elseif select(2, memory.admit_bytes(LEASE_BYTES)) then
  return memory.build_error_reply(), DO_NOT_RECORD
end
redis.call('HSET', lease_key, 'lease', new_lease, 'generation', cache.generation)
redis.call('PEXPIRE', lease_key, lease_ms + grace_ms)
if index_member then
  -- Erasing the owner must revoke this lease too.
  cache.add_index_member(index_member, now_us, lease_ms + grace_ms)
end
return { 'mine', new_lease }
