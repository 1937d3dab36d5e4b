-- Moves one coupon from a campaign's stock to a user's wallet.
--
-- @param wallet
-- @param campaign_key
-- @param claims_key     the campaign's claim count for each user
-- @param campaign_name
-- @param user_id
-- @param is_backend     whether the caller is the backend
-- @return {id, the serialized coupon}, or {the reason for the rejection, nil}

local now_us = wallet.now_us
local stock, claimed_count, per_user, is_open, starts_at_us, ends_at_us, valid_for_ms = unpack(
  redis.call('HMGET', campaign_key,
    'stock', 'claimed', 'per-user', 'open', 'starts', 'ends', 'valid-for'))
local rejection = not stock and 'unknown'
  or (is_open ~= 'true' and not is_backend) and 'closed'
  or tonumber(redis.call('HGET', claims_key, user_id) or 0) >= tonumber(per_user) and 'claimed'
  or now_us < (tonumber(starts_at_us) or 0) and 'early'
  or now_us >= (tonumber(ends_at_us) or math.huge) and 'late'
  or tonumber(claimed_count or 0) >= tonumber(stock) and 'sold out'
if rejection then
  return { rejection, false }
end

redis.call('HINCRBY', campaign_key, 'claimed', 1)
redis.call('HINCRBY', claims_key, user_id, 1)
-- Pruning a random sample on each claim bounds a wallet whose TTL is always extended.
for _, id in ipairs(redis.call('HRANDFIELD', wallet.key, 4)) do
  if not wallet.find_coupon(id) then
    redis.call('HDEL', wallet.key, id)
  end
end

local id = wallet.feed.record_change(true)
local coupon = { expiry_us = now_us + valid_for_ms * 1000, hold = 0, order = '',
  campaign_and_data = campaign_name .. '\n' .. redis.call('HGET', campaign_key, 'data') }
return { id, wallet.save_coupon(id, coupon) }
