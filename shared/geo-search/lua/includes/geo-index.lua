-- Named records with positions. A record is '<name> <lat> <lng> <time_us> <payload>'.
--
-- @param records_key    all records, by name
-- @param positions_key  the geo set of the searchable names
-- @param times_key      the same names, scored by their records' times

local geo_index = { records_key = records_key, positions_key = positions_key,
  times_key = times_key }

-- The store accepts a point at longitude 180, but no search finds it.
function geo_index.clamp_longitude(lng)
  return string.format('%.7f', math.max(-179.999999, math.min(179.999999, lng)))
end

-- Makes `record` searchable. The caller stores it in `records_key`.
function geo_index.add_entry(record)
  local name, lat, lng, time_us = record:match('^(%S+) (%S+) (%S+) (%d+)')
  redis.call('GEOADD', positions_key, geo_index.clamp_longitude(lng), lat, name)
  redis.call('ZADD', times_key, time_us, name)
end

-- Excludes `name` from searches, without deleting its record.
function geo_index.remove_entry(name)
  redis.call('ZREM', positions_key, name)
  redis.call('ZREM', times_key, name)
end

function geo_index.get_records(names)
  return #names > 0 and redis.call('HMGET', records_key, unpack(names)) or {}
end

return geo_index
