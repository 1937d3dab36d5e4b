-- Searches a fleet, after making drivers whose reservations have expired searchable again.
--
-- @param fleet
-- @param search
-- @return {extent, records}, or nil to be run again

if fleet.release_expired_reservations() then
  return nil
end
return search.find_records(fleet.geo_index)
