-- Removes the members of an owner index whose entries have been evicted.
--
-- @param owners_key
-- @param persistent_key  the entries that never expire
-- @param candidates      {member, entry_id, entry_key, lease_key} each
-- @return the number of removed members

local removed_count = 0
for _, candidate in ipairs(candidates) do
  if redis.call('EXISTS', candidate.entry_key, candidate.lease_key) == 0
    and redis.call('HEXISTS', persistent_key, candidate.entry_id) == 0 then
    removed_count = removed_count + redis.call('ZREM', owners_key, candidate.member)
  end
end
return removed_count
