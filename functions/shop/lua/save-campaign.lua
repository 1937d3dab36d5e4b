-- Stores a campaign's terms, as JSON and as the separate fields that claim-coupon.lua reads.
--
-- @param campaign_key
-- @param expected_terms  the JSON that must be stored now, or false for no precondition
-- @param name
-- @param terms           JSON
-- @param stock
-- @param per_user
-- @param valid_for_ms
-- @param data            JSON
-- @param starts_at_us    or false
-- @param ends_at_us      or false
-- @param is_open         whether users may claim
-- @return the number of claimed coupons, or nil if the stored terms are not `expected_terms`

if expected_terms and expected_terms ~= redis.call('HGET', campaign_key, 'terms') then
  return nil, DO_NOT_RECORD
end
redis.call('HSET', campaign_key, 'name', name, 'terms', terms, 'stock', stock, 'per-user', per_user,
  'valid-for', valid_for_ms, 'data', data, 'starts', starts_at_us or '', 'ends', ends_at_us or '',
  'open', tostring(is_open))
return redis.call('HGET', campaign_key, 'claimed') or 0
