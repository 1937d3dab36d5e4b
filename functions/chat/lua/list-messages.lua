-- Lists the messages after or before `start_seq`, nearest first.
--
-- @param room
-- @param is_ascending
-- @param start_seq     exclusive
-- @param max_count
-- @param max_bytes     the maximum total size of the messages
-- @return {status, {first retained seq, last seq, {{seq, message}...}} or nil}

-- Reading in batches avoids loading a whole page of long messages that exceeds `max_bytes`.
local BATCH_SIZE = 50

local error_reply = room.check_access()
if error_reply then
  return error_reply
end

local first_seq, rows = room.seq - room.count_retained_messages() + 1, {}
local max_row_count, remaining_bytes = tonumber(max_count), tonumber(max_bytes)
local step = is_ascending and 1 or -1
local seq = is_ascending and math.max(start_seq + 1, first_seq) or math.min(start_seq - 1, room.seq)
while seq >= first_seq and seq <= room.seq and #rows < max_row_count and remaining_bytes > 0 do
  local batch_end_seq = seq + step * (math.min(max_row_count - #rows, BATCH_SIZE) - 1)
  local low_seq = math.max(math.min(seq, batch_end_seq), first_seq)
  local high_seq = math.min(math.max(seq, batch_end_seq), room.seq)
  local messages = room.get_messages(low_seq, high_seq)
  for _ = low_seq, high_seq do
    local message = messages[seq - low_seq + 1]
    remaining_bytes = remaining_bytes - #message
    if remaining_bytes < 0 then
      break
    end
    rows[#rows + 1], seq = { seq, message }, seq + step
  end
end
return { 'ok', { first_seq, room.seq, rows } }
