-- Best-first nearest-neighbor search over the geohash cells of a geo index.
--
-- GEOSEARCH examines every point in the cells around its circle, which from outside a city is the
-- whole fleet, and it misses points near the poles. This takes more commands, but none per point.
--
-- A score is 26 pairs of bits. Each pair halves the longitude range and then the latitude range.

local cell_search = {}

-- Returns the meters within which the result is complete, and the nearest records that are not
-- older than `min_time_us`. All parameters but `geo_index` are numbers.
function cell_search.find_nearest(geo_index, lat, lng, max_radius_m, min_count, min_time_us)
  local MAX_LEAF_POINTS, EARTH_DIAMETER_M, MAX_LAT = 24, 2 * 6371008.8, 85.05112878
  local rad, sin, cos, min, max = math.rad, math.sin, math.cos, math.min, math.max
  local remaining_work = 1500 + 2 * min_count

  local function get_distance_m(other_lat, lng_delta)
    local sum = sin(rad(other_lat - lat) / 2) ^ 2
      + cos(rad(lat)) * cos(rad(other_lat)) * sin(rad(lng_delta) / 2) ^ 2
    return EARTH_DIAMETER_M * math.asin(min(1, math.sqrt(sum)))
  end

  -- Returns a lower bound for the cell's points: the distance to its nearest meridian segment.
  local function get_cell_distance_m(south, north, west, width)
    local lng_delta = max(0, math.abs((lng - west - width / 2 + 180) % 360 - 180) - width / 2)
    local nearest_lat = math.deg(math.atan2(sin(rad(lat)), cos(rad(lat)) * cos(rad(lng_delta))))
    local distance_m = get_distance_m(max(south, min(north, nearest_lat)), lng_delta)
    return lng_delta > 90
      and min(distance_m, get_distance_m(south, lng_delta), get_distance_m(north, lng_delta))
      or distance_m
  end

  -- A min-heap of points, {distance_m, record}, and of cells,
  -- {distance_m, nil, first_score, score_count, south, west, width}.
  local heap = { { 0, nil, 0, 2 ^ 52, -MAX_LAT, -180, 360 } }

  local function push_entry(entry)
    local index = #heap + 1
    while index > 1 do
      local parent = (index - index % 2) / 2
      if heap[parent][1] > entry[1] then
        heap[index], index = heap[parent], parent
      else
        break
      end
    end
    heap[index] = entry
  end

  local function remove_root()
    local last_entry, index = table.remove(heap), 1
    local size = #heap
    while 2 * index <= size do
      local left = 2 * index
      local child = left < size and heap[left + 1][1] < heap[left][1] and left + 1 or left
      if heap[child][1] >= last_entry[1] then
        break
      end
      heap[index], index = heap[child], child
    end
    heap[index] = size > 0 and last_entry or nil
  end

  -- Pushes the cell's four quadrants, or its recent points if it is a leaf.
  local function expand_cell(first_score, score_count, south, west, width)
    local min_score = string.format('%d', first_score)
    local max_score = string.format('%d', first_score + score_count - 1)
    local point_count = redis.call('ZCOUNT', geo_index.positions_key, min_score, max_score)
    remaining_work = remaining_work - 2
    if point_count > MAX_LEAF_POINTS and score_count > 1 then
      local child_height, child_width = width / 360 * MAX_LAT, width / 2
      for quadrant = 0, 3 do
        local child_south = south + quadrant % 2 * child_height
        local child_west = west + (quadrant > 1 and child_width or 0)
        local distance_m =
          get_cell_distance_m(child_south, child_south + child_height, child_west, child_width)
        push_entry({ distance_m, nil, first_score + quadrant * score_count / 4, score_count / 4,
          child_south, child_west, child_width })
      end
    elseif point_count > 0 then
      remaining_work = remaining_work - point_count
      if remaining_work < 0 then
        return
      end
      local names = redis.call('ZRANGEBYSCORE', geo_index.positions_key, min_score, max_score)
      for _, record in ipairs(geo_index.get_records(names)) do
        local record_lat, record_lng, time_us = record:match('^%S+ (%S+) (%S+) (%d+)')
        if tonumber(time_us) >= min_time_us then
          push_entry({ get_distance_m(tonumber(record_lat), record_lng - lng), record })
        end
      end
    end
  end

  -- The tolerance covers rounding, and points at longitude 180, which are indexed just beside it.
  local TOLERANCE_M = 1
  local radius_m, records = max_radius_m, {}
  while heap[1] and heap[1][1] <= radius_m + TOLERANCE_M do
    local entry = heap[1]
    local distance_m, record = entry[1], entry[2]
    remove_root()
    if record then
      records[#records + 1] = record
      radius_m = #records == min_count and min(radius_m, distance_m + TOLERANCE_M) or radius_m
    else
      expand_cell(unpack(entry, 3, 7))
      if remaining_work < 0 then
        return distance_m - TOLERANCE_M, records
      end
    end
  end
  return radius_m, records
end

return cell_search
