-- Corrects a payer's charge, unless an erasure has removed it.
--
-- @param quota_key
-- @param payer
-- @param correction_bytes
-- @return nil

if redis.call('HEXISTS', quota_key, payer) == 1 then
  redis.call('HINCRBY', quota_key, payer, correction_bytes)
end
return nil
