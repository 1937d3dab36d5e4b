-- The IP addresses that have signed in with one login or phone.
--
-- A rate limit on all attempts would let any client lock the owner out by exhausting it. For a
-- known IP address, such a limit therefore counts only the attempts from that IP address.
--
-- @param addresses_key  digests of IP addresses, scored by expiry
-- @param expiring_set

local known_addresses = {}

-- Returns the prefix of the attempt ids that count against `attempt_id`, which is
-- '<IP address digest>/<request id>' or only a request id.
function known_addresses.get_attempt_prefix(attempt_id, now_us)
  local address_id = attempt_id:match('^(.-)/')
  local is_known = address_id and expiring_set.has_member(addresses_key, address_id, now_us)
  return is_known and address_id .. '/' or ''
end

return known_addresses
