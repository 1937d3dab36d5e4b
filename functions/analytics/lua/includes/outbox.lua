-- One bucket's pending events. A script adds an event atomically with the change that causes it.
--
-- @param outbox_key
-- @param operation_id  false while analytics is disabled
-- @param now_us

local outbox = {}

function outbox.add_event(event_type, item)
  if operation_id then
    redis.call('ZADD', outbox_key, now_us, table.concat({ operation_id, event_type, item }, ' '))
  end
end

return outbox
