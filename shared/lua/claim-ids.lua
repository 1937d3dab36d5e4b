-- Looks up idempotency ids, and claims those that are unclaimed.
--
-- @param retry_log
-- @param claims     each an entry id of 12 bytes, followed by the value to claim it with
-- @param ttl_ms     or false to claim nothing
-- @return for each id, {its value, its expiry in seconds}, or nil if it stays unclaimed

local replies = {}
for index, claim in ipairs(claims) do
  local id = claim:sub(1, 12)
  local value, expiry_s = retry_log.find_entry(id)
  if not value and ttl_ms then
    value = claim:sub(13)
    expiry_s = retry_log.add_entry(id, value, ttl_ms)
  end
  replies[index] = value and { value, expiry_s } or false
end
return replies
