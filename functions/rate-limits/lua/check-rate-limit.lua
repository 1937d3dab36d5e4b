-- Consumes `cost` units, if the total in every interval of `window_ms` stays within `limit`.
--
-- Each window length has a log, with an entry for each allowed call, scored by time. Its member is
-- the running total before and after the call, so the sum of a window is one subtraction. A log
-- also has the current epoch, at rank 0. A reset deletes `epoch_key`, which invalidates all logs.
--
-- @param log_key
-- @param epoch_key
-- @param now_us
-- @param limit
-- @param window_ms
-- @param cost       0 only checks whether one unit remains
-- @param new_epoch  a random value, used if `epoch_key` does not exist
-- @return {µs until the call would be allowed, remaining units}

-- Totals wrap around while they are still exact in a double.
local TOTAL_MODULUS = 2 ^ 52
-- Above this many entries, the calls in one of this many slices of the window are merged into one
-- entry, at the later time.
local SLICE_COUNT = 1000

local now, window_us = tonumber(now_us), window_ms * 1000
local max_units, cost_units = tonumber(limit), tonumber(cost)

local function get_entry(rank)
  local member, score = unpack(redis.call('ZRANGE', log_key, rank, rank, 'WITHSCORES'))
  local total_before, total_after = member:match('(%d+):(%d+)')
  return { member = member, total_before = tonumber(total_before),
    total_after = tonumber(total_after), time_us = tonumber(score) }
end

local epoch = redis.call('GET', epoch_key) or new_epoch
local log_size = redis.call('ZSCORE', log_key, epoch) and redis.call('ZCARD', log_key) or 0
local first_rank = redis.call('ZCOUNT', log_key, '-inf', now - window_us)
local last_entry = log_size > 1 and get_entry(log_size - 1) or { total_after = 0, time_us = 0 }

local function count_units_since(total)
  return (last_entry.total_after - total) % TOTAL_MODULUS
end

local used_units =
  first_rank < log_size and count_units_since(get_entry(first_rank).total_before) or 0
local required_units = math.max(cost_units, 1)
if used_units + required_units > max_units then
  -- Binary search for the earliest entry whose expiry frees enough units.
  local excess_units = used_units + required_units - max_units
  local low, high = first_rank, math.min(log_size - 1, first_rank + excess_units - 1)
  while low < high do
    local middle = math.floor((low + high) / 2)
    if count_units_since(get_entry(middle).total_after) + required_units <= max_units then
      high = middle
    else
      low = middle + 1
    end
  end
  return { get_entry(low).time_us + window_us - now, math.max(max_units - used_units, 0) }
elseif cost_units == 0 then
  return { 0, max_units - used_units }
end

local total_before, time_us = last_entry.total_after, math.max(now, last_entry.time_us + 1)
local total_after = (total_before + cost_units) % TOTAL_MODULUS
local ttl_ms = math.ceil((time_us - now + window_us) / 1000)
redis.call('SET', epoch_key, epoch, 'PX', math.max(ttl_ms, redis.call('PTTL', epoch_key)))
local slice_us = window_us / SLICE_COUNT
if log_size == 0 then
  redis.call('UNLINK', log_key)
elseif log_size > SLICE_COUNT
  and math.floor(time_us / slice_us) == math.floor(last_entry.time_us / slice_us) then
  redis.call('ZREM', log_key, last_entry.member)
  total_before = last_entry.total_before
end
redis.call('ZADD', log_key, -1, epoch, time_us, string.format('%d:%d', total_before, total_after))
redis.call('ZREMRANGEBYSCORE', log_key, 0, now - window_us)
redis.call('PEXPIRE', log_key, ttl_ms)
return { 0, max_units - used_units - cost_units }
