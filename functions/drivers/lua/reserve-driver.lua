-- Renews a ride's reservation, or reserves the first candidate who is still searchable.
--
-- @param fleet
-- @param ride_field       the ride's field in the rides hash
-- @param ride_id
-- @param ttl_ms
-- @param excluded_names   drivers whose reservation is not renewed, with spaces around each
-- @param candidate_names  nearest first
-- @return the driver's record, '' if there is none, or nil to be run again

if fleet.release_expired_reservations() then
  return nil, DO_NOT_RECORD
end

local geo_index = fleet.geo_index
local name = redis.call('HGET', fleet.rides_key, ride_field)
if name and excluded_names:find(' ' .. name .. ' ', 1, true) then
  fleet.release_driver(name)
  name = false
end
for _, candidate_name in ipairs(candidate_names) do
  name = name or (redis.call('ZSCORE', geo_index.times_key, candidate_name) and candidate_name)
end

if name then
  redis.call('HSET', fleet.rides_key, ride_field, name, name, ride_field, '//' .. name, ride_id)
  redis.call('ZADD', fleet.reservations_key, fleet.now_us + ttl_ms * 1000, name)
  geo_index.remove_entry(name)
end
fleet.sync_ttls()
return name and redis.call('HGET', geo_index.records_key, name) or ''
