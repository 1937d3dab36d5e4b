-- Writes entries of one bucket, and revokes their fill leases. While memory is low, an entry that
-- expires only deletes the one that it replaces.
--
-- @param entries     {entry_key, lease_key, id, content, ttl_ms or false, index_member or false}
--                    each, where `content` is '<fresh_until_us> <JSON>'
-- @param lease       a lease that must be valid for the first entry, or false
-- @param now_us
-- @param index_part  the digest of the part that indexes the entries, '*' if their keys have one
--                    part, or false
-- @param is_keyed    whether a retry can come late, under an `Idempotency-Key`
-- @param cache
-- @param memory
-- @return 0 if `lease` is not valid, 1 if all entries were stored, and 2 if only those that never
--   expire were

local ENTRY_OVERHEAD_BYTES = 400

if lease and not cache.is_lease_valid(entries[1].lease_key, lease) then
  return 0
end
local added_bytes = 0
for _, entry in ipairs(entries) do
  added_bytes = added_bytes + #entry.content * 1.25 + ENTRY_OVERHEAD_BYTES
end
local may_grow, has_changed = memory.admit_bytes(math.ceil(added_bytes)), false

if index_part ~= '*' then
  local indexed_by = redis.call('HGET', cache.key, 'indexed-by')
  local is_index_complete = indexed_by == '*' or indexed_by == index_part
  redis.call('HSET', cache.key, 'indexed-by', is_index_complete and index_part or '')
end
for _, entry in ipairs(entries) do
  local value = cache.generation .. ' ' .. entry.content
  local is_stored = may_grow or not entry.ttl_ms
  if not is_stored then
    local deleted_count = redis.call('UNLINK', entry.entry_key, entry.lease_key)
      + redis.call('HDEL', cache.persistent_key, entry.id)
    has_changed = has_changed or deleted_count > 0
  elseif entry.ttl_ms then
    redis.call('SET', entry.entry_key, value, 'PX', entry.ttl_ms)
    redis.call('HDEL', cache.persistent_key, entry.id)
    redis.call('UNLINK', entry.lease_key)
  else
    redis.call('HSET', cache.persistent_key, entry.id, value)
    redis.call('UNLINK', entry.entry_key, entry.lease_key)
  end
  has_changed = has_changed or is_stored
  if entry.index_member then
    -- The entry may now expire earlier than before.
    redis.call('ZREM', cache.owners_key, entry.index_member)
    if is_stored then
      cache.add_index_member(entry.index_member, now_us, entry.ttl_ms)
    end
  end
end
-- Retry records for entries that were not admitted would fill the store instead.
return may_grow and 1 or 2, not has_changed and not is_keyed and DO_NOT_RECORD or nil
