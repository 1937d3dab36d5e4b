-- Ends a ride's reservation, if it has one.
--
-- @param fleet
-- @param ride_field  the ride's field in the rides hash
-- @return nil

local name = redis.call('HGET', fleet.rides_key, ride_field)
if name then
  fleet.release_driver(name)
  fleet.sync_ttls()
end
return nil
