-- Removes a driver, and records the time, so that a delayed update cannot add them again.
--
-- @param fleet
-- @param name
-- @param is_own_request     whether the driver has sent it, who may not end a reservation
-- @param removal_ttl_ms     how long the removal is retained, or false to leave no trace
-- @param expiring_set
-- @return 1, or 0 if a reservation prevents the removal

if is_own_request and expiring_set.has_member(fleet.reservations_key, name, fleet.now_us) then
  return 0
elseif is_own_request and redis.call('EXISTS', fleet.geo_index.records_key) == 0 then
  -- Otherwise a driver could create a key for any number of fleet names.
  return 1
end
local last_update_us = math.max(redis.call('ZSCORE', fleet.seen_key, name) or 0,
  redis.call('HGET', fleet.geo_index.records_key, '//' .. name) or 0)
fleet.delete_driver(name)
if removal_ttl_ms then
  -- Rounded down, since clients send times in milliseconds.
  local removed_at_us = fleet.now_us - fleet.now_us % 1000
  expiring_set.add_member(fleet.removals_key, name, removed_at_us, removal_ttl_ms)
  -- The removal is ordered after every applied update, even one whose `at` is in the future.
  -- Passing that time to `add_member` would expire other drivers' removals early.
  if last_update_us >= removed_at_us then
    local expiry_us = last_update_us + 1 + removal_ttl_ms * 1000
    redis.call('ZADD', fleet.removals_key, 'GT', string.format('%d', expiry_us), name)
  end
end
return 1
