-- Checks whether an account confirms an index entry. An unconfirmed entry can be revoked, so that
-- the account can no longer confirm it.
--
-- @param account_key
-- @param tombstone_key     exists while the entry is revoked
-- @param entry_field       the account field that confirms the entry
-- @param entry
-- @param tombstone_ttl_ms  how long an unconfirmed entry is revoked, or false to only check
-- @return 1 if the account confirms the entry, or 0

if redis.call('HGET', account_key, entry_field) == entry then
  return 1
elseif tombstone_ttl_ms then
  redis.call('SET', tombstone_key, '1', 'PX', tombstone_ttl_ms)
end
return 0
