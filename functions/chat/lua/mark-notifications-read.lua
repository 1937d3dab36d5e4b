-- Marks notifications and announcements as read: either `ids`, or `up_to_id` and all older ones.
--
-- @param inbox
-- @param ids
-- @param up_to_id  or false
-- @param up_to_us  the position to use if no entry has `up_to_id`, or false
-- @param tab       restricts `up_to_id` to one tab, or false
-- @return {is_changed, counts}, or nil if `up_to_id` is unknown and there is no `up_to_us`

local entries, is_selected = inbox.list_entries(), {}
for _, id in ipairs(ids) do
  is_selected[id] = true
end
if up_to_id then
  local max_position = up_to_us and tonumber(up_to_us)
  for _, entry in ipairs(entries) do
    max_position = entry.id == up_to_id and entry.position or max_position
  end
  if not max_position then
    return nil
  end
  for _, entry in ipairs(entries) do
    is_selected[entry.id] = entry.position <= max_position and (not tab or tab == entry.tab)
  end
end

local function mark_announcement_read(announcement)
  local key = inbox.read_announcements_key
  redis.call('ZADD', key, announcement.expiry_us, announcement.id)
  redis.call('ZREMRANGEBYSCORE', key, 0, inbox.now_version)
  local last_expiry_us = redis.call('ZRANGE', key, -1, -1, 'WITHSCORES')[2]
  redis.call('PEXPIRE', key, math.ceil((last_expiry_us - inbox.now_version) / 1000) + 60000)
end

local is_changed = false
for _, entry in ipairs(entries) do
  if is_selected[entry.id] and not entry.is_read then
    is_changed = true
    if entry.expiry_us then
      mark_announcement_read(entry)
    else
      redis.call('HDEL', inbox.unread_key, entry.id)
    end
  end
end
return { is_changed and 1 or 0, inbox.compute_counts(is_changed and inbox.record_change()) }
