-- A rolling window is a top list (`top_key`) and a sorted set of slices (`slices_key`). A slice is
-- a count to subtract from an item at an expiry tick, and a tick is 5 minutes. Its member is
-- '<tick>:<item>' and its score is tick * TICK_SCALE + count, so expired slices sort first. The
-- member ':' expires when the counts are exact again. A window is a day or an hour long.

local windows = { TICK_SCALE = 1e9 }

-- Ticks count from 2025, which keeps scores exact in a double until 2110.
function windows.get_tick(time_us)
  return math.floor((time_us - 1735689600e6) / 300e6)
end

-- Returns the length of `window` and of one of its slices, in ticks.
local function get_lengths(window)
  if window.is_day then
    return 24 * 12, 12
  end
  return 12, 1
end

-- A slice expires once all of it is older than the window, so no event expires early.
function windows.get_expiry_tick(window, time_us)
  local tick, length_ticks, slice_ticks = windows.get_tick(time_us), get_lengths(window)
  return tick - tick % slice_ticks + slice_ticks + length_ticks
end

-- Removes the slices of `item`. None may have expired, or it would later be subtracted from the
-- item's next count.
function windows.remove_slices(window, item, now_us)
  local last_tick, slices = windows.get_expiry_tick(window, now_us), {}
  local length_ticks, slice_ticks = get_lengths(window)
  for tick = last_tick - length_ticks, last_tick, slice_ticks do
    slices[#slices + 1] = tick .. ':' .. item
  end
  redis.call('ZREM', window.slices_key, unpack(slices))
end

-- Marks the counts as inexact until all that has been counted by now has expired.
function windows.mark_inexact(window, now_us)
  redis.call('ZADD', window.top_key, '-inf', '')
  redis.call('ZADD', window.slices_key, 'GT',
    windows.get_expiry_tick(window, now_us) * windows.TICK_SCALE, ':')
end

-- Subtracts up to `max_slices` expired slices. Returns their number, and whether more have expired.
function windows.expire_slices(window, now_us, max_slices)
  local top_key, slices_key = window.top_key, window.slices_key
  local min_live_score = (windows.get_tick(now_us) + 1) * windows.TICK_SCALE
  local expired_count = redis.call('ZCOUNT', slices_key, '-inf', min_live_score - 1)
  if expired_count == 0 or max_slices == 0 then
    return 0, expired_count > 0
  end
  if expired_count == redis.call('ZCARD', slices_key) then
    redis.call('UNLINK', top_key, slices_key)
    return expired_count, false
  end

  local slice_count = math.min(expired_count, max_slices)
  local slices = redis.call('ZPOPMIN', slices_key, slice_count)
  for index = 1, #slices, 2 do
    local item = slices[index]:match(':(.*)')
    local amount = slices[index + 1] % windows.TICK_SCALE
    if item == '' or tonumber(redis.call('ZINCRBY', top_key, amount, item)) >= 0 then
      redis.call('ZREM', top_key, item)
    end
  end
  return slice_count, expired_count > slice_count
end

return windows
