-- Sets or deletes the index entry of an identifier, if it has none or has `stale_entry`.
--
-- @param entry_key
-- @param stale_entry  the entry that may be replaced, or false
-- @param new_entry    or false to delete
-- @return the identifier's entry afterwards, or '' if it has none

local entry = redis.call('GET', entry_key)
if entry and entry ~= stale_entry then
  return entry
elseif new_entry then
  redis.call('SET', entry_key, new_entry)
else
  redis.call('DEL', entry_key)
end
return new_entry or ''
