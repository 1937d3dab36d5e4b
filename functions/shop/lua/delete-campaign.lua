-- Deletes a campaign and its claim counts.
--
-- @param campaign_key
-- @param claims_key
-- @return nil

redis.call('UNLINK', campaign_key, claims_key)
return nil
