-- A user's coupons from the campaigns of one bucket.
--
-- A coupon is the hash field '<id>'. Its value has six lines: the end of its retention (µs), its
-- expiry (µs), its hold (the end in µs, 'redeemed', or 0), its order, its campaign and its data.
--
-- @param feed
-- @param wallet_key
-- @param retention_ms  how long a coupon is kept after its expiry, hold or last change

local now_us = feed.now_version
local wallet = { feed = feed, key = wallet_key, now_us = now_us }

-- Returns the coupon if it is still retained, and its serialized form.
function wallet.find_coupon(id)
  local serialized = redis.call('HGET', wallet_key, id) or ''
  local retained_until_us, expiry_us, hold, order, campaign_and_data =
    serialized:match('^(%d+)\n(%d+)\n(%w+)\n(.-)\n(.*)')
  local coupon = retained_until_us and tonumber(retained_until_us) > now_us and {
    expiry_us = tonumber(expiry_us), hold = tonumber(hold) or hold, order = order,
    campaign_and_data = campaign_and_data }
  return coupon, serialized
end

-- Stores the coupon, extends the wallet's TTL to its retention, and returns its serialized form.
function wallet.save_coupon(id, coupon)
  local retained_until_us = math.max(coupon.expiry_us, tonumber(coupon.hold) or 0, now_us)
    + retention_ms * 1000
  local hold = coupon.hold == 'redeemed' and coupon.hold or string.format('%d', coupon.hold)
  local serialized = table.concat({ string.format('%d\n%d', retained_until_us, coupon.expiry_us),
    hold, coupon.order, coupon.campaign_and_data }, '\n')
  redis.call('HSET', wallet_key, id, serialized)
  local ttl_ms = math.ceil((retained_until_us - now_us) / 1000)
  if redis.call('PTTL', wallet_key) < ttl_ms then
    redis.call('PEXPIRE', wallet_key, string.format('%d', ttl_ms))
  end
  return serialized
end

return wallet
