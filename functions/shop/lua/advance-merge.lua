-- The guest's side of a merge. It deletes the pending merge that has been applied, and returns its
-- excess lines to the guest's cart. If no merge is then pending, the cart becomes a new one.
-- A pending merge is a snapshot of the cart, so its version identifies it.
--
-- @param cart             the guest's cart
-- @param merge_index_key  the bucket's guests who have a pending merge
-- @param started_key      marks that this operation has started its merge
-- @param started_ttl_ms
-- @param applied_version  the version of the pending merge that has been applied, or false
-- @param excess_lines     its {item, quantity, details} that did not fit in the target
-- @param target_id        the JSON id of the cart to merge into, or false to start no merge
-- @return the fields of the pending merge, which include `to`; or else those of the guest's cart

local guest_id, merge_key = cart.feed.entity_id, cart.merge_key

local pending_version = redis.call('HGET', merge_key, 'version')
if not pending_version or pending_version == applied_version then
  redis.call('UNLINK', merge_key)
  redis.call('ZREM', merge_index_key, guest_id)
  if pending_version and #excess_lines > 0 then
    cart.add_lines(excess_lines)
    cart.record_change()
  end
  -- An operation starts one merge, so a retry does not move lines that the guest has added since.
  if target_id and redis.call('SET', started_key, '1', 'NX', 'PX', started_ttl_ms)
    and cart.count_lines() > 0 then
    redis.call('RENAME', cart.key, merge_key)
    redis.call('HSET', merge_key, 'to', target_id)
    redis.call('PEXPIRE', merge_key, cart.ttl_ms)
    redis.call('ZADD', merge_index_key, cart.feed.now_version, guest_id)
    cart.record_change()
  end
end
return redis.call('HGETALL', redis.call('EXISTS', merge_key) == 1 and merge_key or cart.key)
