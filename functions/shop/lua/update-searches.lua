-- Removes one search and the expired ones, and prepends `new_entry`. While memory is low, a guest's
-- new search is dropped.
--
-- @param searches_key
-- @param removed_id    the id of the search to remove, or false
-- @param cutoff_us     searches at or before this time are removed
-- @param new_entry     '<id> <time in µs> <query>', or false
-- @param max_entries
-- @param ttl_ms        unless the searches are a guest's
-- @param sessions_key
-- @param sessions
-- @param memory
-- @return {the entries, newest first}; a retry gets {nil}

local entries = redis.call('LRANGE', searches_key, 0, -1)
local is_guest = new_entry and sessions.find_guest_session(sessions_key)
if is_guest and not memory.admit_bytes(#new_entry + 400) then
  return { entries }, DO_NOT_RECORD
end
if new_entry then
  redis.call('LPUSH', searches_key, new_entry)
  redis.call('PEXPIRE', searches_key, is_guest and redis.call('PTTL', sessions_key) or ttl_ms)
end
for _, entry in ipairs(entries) do
  local id, at_us = entry:match('^(%S+) (%d+)')
  if id == removed_id or tonumber(at_us) <= tonumber(cutoff_us) then
    redis.call('LREM', searches_key, -1, entry)
  end
end
if new_entry then
  redis.call('LTRIM', searches_key, 0, max_entries - 1)
end
return { redis.call('LRANGE', searches_key, 0, -1) }, { false }
