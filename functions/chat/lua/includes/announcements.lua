-- One bucket's copy of the announcements.
--
-- @param entries_key  `<position> <expiry_us> <tab>` by id, and the `/version` of the last change
-- @param data_key     the data by id
-- @param now_version  the bucket's version for the current time

local announcements = { entries_key = entries_key, data_key = data_key,
  now_version = tonumber(now_version) }

-- Returns the position, expiry_us and tab as strings, or nil if `value` is not an entry.
function announcements.parse_entry(value)
  return value:match('(%d+) (%d+) (.+)')
end

function announcements.is_expired(expiry_us)
  return tonumber(expiry_us) <= announcements.now_version
end

function announcements.get_version()
  return redis.call('HGET', entries_key, '/version') or 0
end

function announcements.get_next_version()
  return math.max(now_version, announcements.get_version() + 16)
end

-- Returns whether the announcement existed.
function announcements.delete_entry(id)
  redis.call('HDEL', data_key, id)
  return redis.call('HDEL', entries_key, id) == 1
end

return announcements
