-- Reads an announcement from one bucket's copy.
--
-- @param announcements
-- @param id
-- @return {position, tab, data}, or nil if it has expired or been deleted

local entry = redis.call('HGET', announcements.entries_key, id)
local position, expiry_us, tab = announcements.parse_entry(entry or '')
if position and not announcements.is_expired(expiry_us) then
  return { position, tab, redis.call('HGET', announcements.data_key, id) }
end
return nil
