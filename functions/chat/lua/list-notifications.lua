-- Lists notifications and announcements, newest first.
--
-- @param inbox
-- @param tab              the only tab to list, or false
-- @param before_position  exclusive
-- @param max_count
-- @param max_bytes        the list ends with the first entry whose data exceeds this total
-- @return {{position, id, tab, is_read, data}...}

local end_position, max_row_count = tonumber(before_position), tonumber(max_count)
local rows, remaining_bytes = {}, tonumber(max_bytes)
for _, entry in ipairs(inbox.list_entries()) do
  if entry.position < end_position and (not tab or tab == entry.tab) then
    local data = entry.expiry_us and redis.call('HGET', inbox.announcement_data_key, entry.id)
      or redis.call('HGET', inbox.items_key, '/' .. entry.id)
    rows[#rows + 1] = { entry.position, entry.id, entry.tab, entry.is_read and 1 or 0, data }
    remaining_bytes = remaining_bytes - #data
    if #rows == max_row_count or remaining_bytes < 0 then
      break
    end
  end
end
return rows
