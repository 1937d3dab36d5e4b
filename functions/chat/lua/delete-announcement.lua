-- Deletes an announcement from one bucket's copy, if it exists.
--
-- @param announcements
-- @param id
-- @return nil

local version = announcements.get_next_version()
if announcements.delete_entry(id) then
  redis.call('HSET', announcements.entries_key, '/version', string.format('%d', version))
end
return nil
