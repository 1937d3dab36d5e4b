-- Reads the recent records of a geo index: those nearest to a point, or one page of a scan.
--
-- @param min_time_us     older records are stale, and are excluded
-- @param radius_queries  one {lat, lng, max_radius_m, min_count, max_geosearch_radius_m}, or none
--                        to scan. GEOSEARCH is accurate up to `max_geosearch_radius_m`.
-- @param scan_cursor     '<time_us> <name>' of the previous page's last record, or false
-- @param cell_search

local PAGE_SIZE = 500
-- The most points that one GEOSEARCH returns, and that one script examines.
local MAX_CIRCLE_POINTS, MAX_EXAMINED_POINTS = 1500, 3000
-- In an index of over MAX_CIRCLE_POINTS, a wider GEOSEARCH may have to skip very many points.
local MAX_LARGE_INDEX_RADIUS_M = 1200

local search = {}

-- Returns {the next cursor or '' after the last page, records}.
local function scan_page(geo_index, stale_count)
  local times_key = geo_index.times_key
  -- Resumes after the cursor's name if its time is unchanged, or else at the cursor's time.
  local time_us, name = (scan_cursor or ''):match('(%S+) (.+)')
  local first_rank = stale_count
  if name and redis.call('ZSCORE', times_key, name) == time_us then
    first_rank = redis.call('ZRANK', times_key, name) + 1
  elseif name then
    first_rank = redis.call('ZCOUNT', times_key, '-inf', '(' .. time_us)
  end
  local names = redis.call('ZRANGE', times_key, first_rank, first_rank + PAGE_SIZE - 1)
  local last_name = #names == PAGE_SIZE and names[PAGE_SIZE]
  local next_cursor = last_name and redis.call('ZSCORE', times_key, last_name) .. ' ' .. last_name
  return { next_cursor or '', geo_index.get_records(names) }
end

local function filter_recent(geo_index, names)
  local recent_names = {}
  for index, time_us in ipairs(redis.call('ZMSCORE', geo_index.times_key, unpack(names))) do
    if tonumber(time_us) >= tonumber(min_time_us) then
      recent_names[#recent_names + 1] = names[index]
    end
  end
  return recent_names
end

-- Returns {the meters within which the records are complete or 'all', records}.
local function search_radius(geo_index, query, stale_count)
  local max_radius_m, min_count = tonumber(query.max_radius_m), tonumber(query.min_count)
  local total_count = redis.call('ZCARD', geo_index.times_key)
  -- If few records are recent, reading them all costs less than skipping the stale ones.
  local recent_count = total_count - stale_count
  if recent_count <= 2 * min_count
    or (recent_count <= PAGE_SIZE and recent_count * recent_count <= min_count * total_count) then
    local names = redis.call('ZRANGE', geo_index.times_key, stale_count, -1)
    return { 'all', geo_index.get_records(names) }
  end

  local lng = geo_index.clamp_longitude(query.lng)
  local covered_m, found_names, overflow_radius_m, examined_count = 0, {}, math.huge, 0
  local radius_limit_m = math.min(max_radius_m, query.max_geosearch_radius_m,
    total_count > MAX_CIRCLE_POINTS and MAX_LARGE_INDEX_RADIUS_M or max_radius_m)
  local radius_m = math.min(40, radius_limit_m)
  while #found_names < min_count and covered_m < radius_limit_m
    and examined_count < MAX_EXAMINED_POINTS do
    -- The radius has a margin, since the store rounds positions and uses a larger Earth radius.
    local names = redis.call('GEOSEARCH', geo_index.positions_key, 'FROMLONLAT', lng, query.lat,
      'BYRADIUS', radius_m * 1.001 + 2, 'm', 'COUNT', MAX_CIRCLE_POINTS, 'ANY')
    examined_count = examined_count + #names
    if #names == MAX_CIRCLE_POINTS then
      overflow_radius_m = radius_m
    else
      covered_m = radius_m
      found_names = stale_count > 0 and #names > 0 and filter_recent(geo_index, names) or names
    end
    local growth = math.max(1.3, math.min(3, math.sqrt(1.5 * min_count / (#found_names + 1))))
    radius_m = math.min(covered_m > 0 and covered_m * growth or radius_m, radius_limit_m,
      (covered_m + overflow_radius_m) / 2)
  end

  local records
  if #found_names < min_count and covered_m == radius_limit_m and covered_m < max_radius_m then
    covered_m, records = cell_search.find_nearest(geo_index, tonumber(query.lat),
      tonumber(query.lng), max_radius_m, min_count, tonumber(min_time_us))
  else
    records = geo_index.get_records(found_names)
  end
  return { string.format('%.17g', covered_m), records }
end

function search.find_records(geo_index)
  local stale_count = redis.call('ZCOUNT', geo_index.times_key, '-inf', '(' .. min_time_us)
  if radius_queries[1] then
    return search_radius(geo_index, radius_queries[1], stale_count)
  end
  return scan_page(geo_index, stale_count)
end

return search
