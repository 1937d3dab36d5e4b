-- A fleet's drivers. Only those who are available and not reserved are searchable.
--
-- A record's payload is '<available> <data>'. The records hash also has '/fleet', the fleet's name,
-- and '//<driver>', the driver's latest `at` in µs, once an `at` has been in the future.
--
-- @param geo_index
-- @param seen_key          all drivers, scored by their records' times
-- @param reservations_key  reserved drivers, scored by the reservation's expiry
-- @param rides_key         maps '/<ride digest>' to '<driver>' and back, and '//<driver>' to the
--                          ride's id
-- @param removals_key      removed drivers, scored by the removal's time plus its TTL
-- @param now_us

local RELEASE_BATCH_SIZE = 200

local records_key = geo_index.records_key
local fleet = { geo_index = geo_index, seen_key = seen_key, reservations_key = reservations_key,
  rides_key = rides_key, removals_key = removals_key, now_us = tonumber(now_us) }

-- Adds the driver to the geo index or removes them, depending on `record` and any reservation.
function fleet.reindex_driver(name, record)
  if record and record:match('^%S+ %S+ %S+ %d+ true')
    and not redis.call('ZSCORE', reservations_key, name) then
    geo_index.add_entry(record)
  else
    geo_index.remove_entry(name)
  end
end

-- Copies the records' TTL to the keys that depend on them, which may have just been created.
function fleet.sync_ttls()
  local ttl_ms = redis.call('PTTL', records_key)
  if ttl_ms > 0 then
    for _, key in ipairs({ geo_index.positions_key, geo_index.times_key, seen_key,
      reservations_key, rides_key }) do
      redis.call('PEXPIRE', key, string.format('%d', ttl_ms))
    end
  end
end

function fleet.release_driver(name)
  redis.call('ZREM', reservations_key, name)
  redis.call('HDEL', rides_key, name, '//' .. name, redis.call('HGET', rides_key, name) or '')
  fleet.reindex_driver(name, redis.call('HGET', records_key, name))
end

function fleet.delete_driver(name)
  redis.call('HDEL', records_key, name, '//' .. name)
  redis.call('ZREM', seen_key, name)
  if redis.call('EXISTS', seen_key) == 0 then
    redis.call('HDEL', records_key, '/fleet')
  end
  fleet.release_driver(name)
end

-- Releases one batch of expired reservations. Returns true if more may remain.
function fleet.release_expired_reservations()
  local names = redis.call('ZRANGEBYSCORE', reservations_key, 0, now_us,
    'LIMIT', 0, RELEASE_BATCH_SIZE)
  for _, name in ipairs(names) do
    fleet.release_driver(name)
  end
  if #names > 0 then
    fleet.sync_ttls()
  end
  return #names == RELEASE_BATCH_SIZE
end

return fleet
