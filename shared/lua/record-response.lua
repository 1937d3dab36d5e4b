-- Records a response, unless one is recorded already or the user's limit is reached.
--
-- @param response_key     holds a response that is too large for the retry log
-- @param byte_count_key   the user's count of bytes in large responses
-- @param retry_log
-- @param entry_id
-- @param owner_prefix     starts the value in the retry log, so that an erasure finds it
-- @param response         '<status> <body>', or false to record nothing
-- @param ttl_ms
-- @param byte_count_ttl_ms
-- @param max_logged_bytes
-- @param max_small_bytes  the size up to which a response is not counted
-- @param max_large_bytes  the limit of the count
-- @return {1 if `response` was recorded and otherwise 0, the response that was recorded earlier}

local logged = retry_log.find_entry(entry_id)
local earlier = logged and logged:sub(#owner_prefix + 1) or redis.call('GET', response_key)
if earlier or not response then
  return { 0, earlier }
elseif #response <= tonumber(max_logged_bytes) then
  retry_log.add_entry(entry_id, owner_prefix .. response, ttl_ms)
  return { 1 }
elseif #response > tonumber(max_small_bytes) then
  if (redis.call('GET', byte_count_key) or 0) + #response > tonumber(max_large_bytes) then
    return { 0 }
  end
  redis.call('INCRBY', byte_count_key, #response)
  redis.call('PEXPIRE', byte_count_key, byte_count_ttl_ms, 'NX')
end
redis.call('SET', response_key, response, 'PX', ttl_ms)
return { 1 }
