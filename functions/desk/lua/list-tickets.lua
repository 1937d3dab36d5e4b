-- Lists tickets, oldest first.
--
-- @param desk
-- @param agent      the only agent whose tickets to list, or false
-- @param after_id   exclusive, zero-padded to 16 digits
-- @param max_count
-- @param max_bytes  the maximum total size of the subjects
-- @param statuses
-- @return {'ok', {has_more, {ticket row...}}}, or nil to run again

if not desk.process_expired_tickets() then
  return nil
end
local ids = {}
for _, status in ipairs(statuses) do
  local range_start = '(' .. desk.build_index_prefix(status, agent)
  local entries = redis.call('ZRANGEBYLEX', desk.index_key, range_start .. after_id,
    range_start .. '~', 'LIMIT', 0, max_count + 1)
  for _, entry in ipairs(entries) do
    ids[#ids + 1] = desk.parse_ticket_id(entry)
  end
end
table.sort(ids)

local rows, remaining_bytes = {}, tonumber(max_bytes)
for index = 1, math.min(#ids, max_count) do
  local row = desk.build_row(desk.load_ticket(ids[index]))
  remaining_bytes = remaining_bytes - #row[desk.SUBJECT_INDEX]
  if remaining_bytes < 0 then
    break
  end
  rows[index] = row
end
return { 'ok', { #ids > #rows and 1 or 0, rows } }
