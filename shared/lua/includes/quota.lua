-- The bytes that the payers of one partition have stored today. A payer is a user, or an IP address
-- that has created guests.
--
-- @param quota_key
-- @param ttl_ms
-- @param max_bytes  a payer who has used this much is charged no more

local quota = {}

-- Charges `byte_count` to `payer`. Returns whether it has, and the bytes that were used before.
function quota.charge_bytes(payer, byte_count)
  local used_bytes = redis.call('HINCRBY', quota_key, payer, byte_count) - byte_count
  if used_bytes == 0 then
    redis.call('PEXPIRE', quota_key, ttl_ms)
  elseif used_bytes >= tonumber(max_bytes) then
    redis.call('HSET', quota_key, payer, used_bytes)
    return false, used_bytes
  end
  return true, used_bytes
end

return quota
