-- Runs `run_script`, the script above, unless it has already run for this operation.
--
-- Last keys:      the retry logs if `entry_id` is not empty, then the reply's own key
-- Last arguments: `entry_id`, the time in µs, and the record's TTL in ms
-- Returns the reply of the first run. As a second value, `run_script` may return a smaller reply to
-- record instead, or `DO_NOT_RECORD` if it has not done its work and a retry must run it again.

-- luacheck: read globals KEYS ARGV DO_NOT_RECORD run_script load_retry_log

-- A reply has to fit in a block of the retry log.
local MAX_LOGGED_BYTES = 800

local record_key, ttl_ms = table.remove(KEYS), table.remove(ARGV)
local now_us, entry_id = table.remove(ARGV), table.remove(ARGV)
local retry_log = entry_id ~= '' and load_retry_log({ unpack(KEYS, #KEYS - 5) }, now_us)

local record = redis.call('GET', record_key) or retry_log and retry_log.find_entry(entry_id)
if record then
  return (cmsgpack.unpack(record))
end

local reply, retry_reply = run_script()
if retry_reply ~= DO_NOT_RECORD then
  record = cmsgpack.pack(retry_reply or reply)
  if retry_log and #record <= MAX_LOGGED_BYTES then
    -- The script may have added entries too, so the blocks are read again.
    load_retry_log({ unpack(KEYS, #KEYS - 5) }, now_us).add_entry(entry_id, record, ttl_ms)
  else
    redis.call('SET', record_key, record, 'PX', ttl_ms)
  end
end
return reply
