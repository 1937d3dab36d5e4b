-- Stores drivers' positions. An update whose `at` is before that of an applied update, or before
-- the driver's removal, is ignored.
--
-- Updates are ordered by the client's `at`, which can be in the future. A record's time is clamped
-- to now, so a later `at` is stored beside the record, in the field '//<driver>'.
--
-- @param fleet
-- @param fleet_name
-- @param searchable_ttl_ms  how long after an update a driver stays in the geo index
-- @param driver_ttl_ms      how long after an update a driver is retained
-- @param removal_ttl_ms     how long a removal is retained
-- @param updates            each {packed, data or false}, where `packed` is
--                           '<name> <lat> <lng>/<at_us or empty>/<available or empty>'
-- @return {the number of new drivers, 1 if repeating the updates cannot undo a later change}

local geo_index, now_us = fleet.geo_index, fleet.now_us
local records_key = geo_index.records_key
local has_removals = redis.call('EXISTS', fleet.removals_key) == 1

local function get_removal_time_us(name)
  local expiry_us = has_removals and redis.call('ZSCORE', fleet.removals_key, name)
  return expiry_us and expiry_us - removal_ttl_ms * 1000 or 0
end

local new_count, is_repeatable = 0, true
for _, update in ipairs(updates) do
  local position, name, at_us, available = update.packed:match('((%S+) .-)/(%d*)/(.*)')
  at_us = tonumber(at_us)
  is_repeatable = is_repeatable and at_us and at_us <= now_us
    and available == '' and not update.data
  local client_time_field = '//' .. name
  local stored = redis.call('HMGET', records_key, name, client_time_field)
  local old_time_us, old_available, old_data =
    (stored[1] or ''):match('^%S+ %S+ %S+ (%d+) (%S+) (.*)')
  old_time_us = tonumber(old_time_us)
  local min_at_us = old_time_us and math.max(old_time_us, stored[2] or 0)
    or get_removal_time_us(name)

  -- An update without `at` always applies.
  if not at_us or at_us >= min_at_us then
    new_count = new_count + (stored[1] and 0 or 1)
    -- The time never decreases, even if the functions' clocks differ.
    local time_us = math.max(math.min(at_us or now_us, now_us), old_time_us or 0)
    local record = string.format('%s %d %s ', position, time_us,
      available ~= '' and available or old_available or 'true')
      .. (update.data or old_data or 'null')
    local client_time_us = at_us or min_at_us
    if client_time_us > time_us then
      redis.call('HSET', records_key, name, record, '/fleet', fleet_name,
        client_time_field, string.format('%d', client_time_us))
    else
      redis.call('HSET', records_key, name, record, '/fleet', fleet_name)
    end
    redis.call('ZADD', fleet.seen_key, time_us, name)
    fleet.reindex_driver(name, record)
  end
end

-- Evicting more inactive drivers than were added keeps a fleet bounded without a cleanup job.
local function list_inactive_drivers(key, ttl_ms)
  return redis.call('ZRANGEBYSCORE', key, 0, now_us - ttl_ms * 1000, 'LIMIT', 0, #updates + 2)
end
for _, name in ipairs(list_inactive_drivers(geo_index.times_key, searchable_ttl_ms)) do
  geo_index.remove_entry(name)
end
for _, name in ipairs(list_inactive_drivers(fleet.seen_key, driver_ttl_ms)) do
  fleet.delete_driver(name)
end
redis.call('PEXPIRE', records_key, driver_ttl_ms)
fleet.sync_ttls()
-- An update with the same `at` still applies, so one that sets more than the position has a record.
return { new_count, is_repeatable and 1 or 0 }, is_repeatable and DO_NOT_RECORD or nil
