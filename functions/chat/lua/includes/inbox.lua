-- One user's inbox.
--
-- A notification's position is the version that added it. Unread counts are always recomputed,
-- never incremented or decremented.
--
-- @param feed
-- @param unread_key              `<position> <tab>` by unread id, `/version` and `/counts`
-- @param positions_key           notification ids, scored by position
-- @param items_key               each `<id>`'s tab, its data at `/<id>` and its digest at `#<id>`
-- @param read_announcements_key  ids of the announcements that the user has read, scored by expiry
-- @param announcements
-- @param ttl_ms                  how long a notification is retained

-- Notifications at or before this position have expired.
local horizon_us = feed.now_version - ttl_ms * 1000

local inbox = {
  unread_key = unread_key, positions_key = positions_key, items_key = items_key,
  read_announcements_key = read_announcements_key, announcement_data_key = announcements.data_key,
  ttl_ms = ttl_ms, horizon_us = horizon_us, now_version = feed.now_version,
  record_change = feed.record_change,
}

-- The latest expiry found so far. An expiry changes the counts, so it also raises their version.
local last_expiry_us = 0

-- Returns the unexpired announcements, as {id, position, expiry_us, tab, is_read}.
local function list_announcements()
  local fields, entries, is_read = redis.call('HGETALL', announcements.entries_key), {}, {}
  local read_ids = #fields > 0 and redis.call('ZRANGE', read_announcements_key, 0, -1) or {}
  for _, id in ipairs(read_ids) do
    is_read[id] = true
  end
  for index = 1, #fields, 2 do
    local position, expiry_us, tab = announcements.parse_entry(fields[index + 1])
    if expiry_us and not announcements.is_expired(expiry_us) then
      entries[#entries + 1] = { id = fields[index], position = tonumber(position),
        expiry_us = expiry_us, tab = tab, is_read = is_read[fields[index]] }
    elseif expiry_us then
      last_expiry_us = math.max(last_expiry_us, expiry_us)
    end
  end
  return entries
end

-- Returns all notifications and announcements, newest first, as {id, position, tab, is_read}. Only
-- an announcement has `expiry_us`.
function inbox.list_entries()
  local entries, is_unread = list_announcements(), {}
  local rows = redis.call('ZRANGEBYSCORE', positions_key, horizon_us + 1, '+inf', 'WITHSCORES')
  local ids = {}
  for index = 1, #rows, 2 do
    ids[#ids + 1] = rows[index]
  end
  for _, id in ipairs(redis.call('HKEYS', unread_key)) do
    is_unread[id] = true
  end
  for index, tab in ipairs(#ids > 0 and redis.call('HMGET', items_key, unpack(ids)) or {}) do
    entries[#entries + 1] = { id = ids[index], position = tonumber(rows[index * 2]), tab = tab,
      is_read = not is_unread[ids[index]] }
  end
  table.sort(entries, function(left, right) return left.position > right.position end)
  return entries
end

-- Returns 1 if the notification existed, or 0.
function inbox.delete_notification(id)
  redis.call('HDEL', items_key, id, '/' .. id, '#' .. id)
  redis.call('HDEL', unread_key, id)
  return redis.call('ZREM', positions_key, id)
end

local function count_unread_notifications()
  local counts = {}
  for _, value in ipairs(redis.call('HVALS', unread_key)) do
    local position, tab = value:match('^(%d+) (.+)')
    if position and tonumber(position) > horizon_us then
      counts[tab] = (counts[tab] or 0) + 1
    elseif position then
      last_expiry_us = math.max(last_expiry_us, position + ttl_ms * 1000)
    end
  end
  return counts
end

local function encode_json(counts)
  local members = {}
  for tab, count in pairs(counts) do
    members[#members + 1] = '"' .. tab .. '":' .. count
  end
  return '{' .. table.concat(members, ',') .. '}'
end

-- Returns {version, unread count by tab as JSON}. With the `version` of a change, it also stores
-- the counts for the change feed.
function inbox.compute_counts(version)
  local counts = count_unread_notifications()
  if version then
    redis.call('HSET', unread_key, '/version', version, '/counts', encode_json(counts))
    redis.call('PEXPIRE', unread_key, ttl_ms)
  end
  for _, announcement in ipairs(list_announcements()) do
    if not announcement.is_read then
      counts[announcement.tab] = (counts[announcement.tab] or 0) + 1
    end
  end
  local inbox_version = redis.call('HGET', unread_key, '/version') or 0
  local latest_version = math.max(last_expiry_us, inbox_version, announcements.get_version())
  return { latest_version, encode_json(counts) }
end

return inbox
