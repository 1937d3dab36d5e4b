-- The events that one script applies.
--
-- @param retry_log
-- @param legacy_keys    the marker key of each event whose id 0.1.0 has claimed, in order
-- @param marker_ttl_ms  how long an event with a marker is not counted again
-- @param rows           {subject, timestamp}. The timestamp is in µs. It follows '@' and a 12-byte
--                       id if the event has a marker in the retry log, and '#' if it has a key.

local events = {}

-- Calls `apply_event(subject, at_us)` in order for each event that is not a duplicate, and returns
-- their number. If that returns false, the event gets no marker, so that it can be sent again.
function events.apply_new(apply_event)
  local new_count, key_index = 0, 0
  for index = 1, #rows do
    local row = rows[index]
    local at_us, prefix = row.timestamp, row.timestamp:sub(1, 1)
    local id, legacy_key, is_duplicate
    if prefix == '@' then
      id, at_us = at_us:sub(2, 13), at_us:sub(14)
      is_duplicate = retry_log.find_entry(id)
    elseif prefix == '#' then
      key_index, at_us = key_index + 1, at_us:sub(2)
      legacy_key = legacy_keys[key_index]
      is_duplicate = redis.call('GET', legacy_key)
    end
    if not is_duplicate then
      new_count = new_count + 1
      local is_applied = apply_event(row.subject, at_us) ~= false
      if is_applied and id then
        retry_log.add_entry(id, '', marker_ttl_ms)
      elseif is_applied and legacy_key then
        redis.call('SET', legacy_key, '1', 'PX', marker_ttl_ms)
      end
    end
  end
  return new_count
end

-- Returns a script's reply and the reply to record. A script that has dropped every event has no
-- record, since records would then fill the store instead.
function events.build_replies(new_count, dropped_count)
  if dropped_count == 0 then
    return new_count
  end
  return { new_count, dropped_count }, dropped_count == #rows and DO_NOT_RECORD or nil
end

return events
