-- Holds, redeems or releases a coupon for an order.
--
-- @param wallet
-- @param coupon_id
-- @param order
-- @param hold       the end of the new hold in µs, 'redeemed', or 0 to release
-- @return {'done', the serialized coupon}, or {'unknown', 'taken' or 'expired', nil}

local new_hold = tonumber(hold) or hold
local is_release = new_hold == 0

local coupon, serialized = wallet.find_coupon(coupon_id)
local is_taken = coupon and (coupon.hold == 'redeemed' or coupon.hold > wallet.now_us)
local rejection = not coupon and 'unknown'
  or (is_taken and coupon.order ~= order) and 'taken'
  or (not is_taken and not is_release and coupon.expiry_us <= wallet.now_us) and 'expired'
if rejection then
  return { rejection, false }
end

-- A delayed hold must not undo its own order's redemption.
if (coupon.hold == 'redeemed' and not is_release) or (not is_taken and is_release) then
  return { 'done', serialized }
end
coupon.hold, coupon.order = new_hold, order
wallet.feed.record_change()
return { 'done', wallet.save_coupon(coupon_id, coupon) }
