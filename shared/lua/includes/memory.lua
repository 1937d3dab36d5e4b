-- Admits disposable data, by the memory usage of the shard that the script runs on.
--
-- INFO costs as much as a small script. So each sample grants the slot an allowance, a small share
-- of the memory that is left, and the next sample is taken when that is used up or has expired.
--
-- @param allowance_key
-- @param sample_ttl_ms     or false to admit everything
-- @param admit_percent     disposable data is admitted below this usage
-- @param critical_percent

local memory = {}

-- More than the number of slots that hold disposable data.
local SHARE_COUNT = 128
local UNLIMITED_BYTES = 1e15

-- Returns whether `byte_count` bytes may be added, and whether the usage is critical.
function memory.admit_bytes(byte_count)
  if not sample_ttl_ms or redis.call('DECRBY', allowance_key, byte_count) >= 0 then
    return true, false
  end
  local info = redis.pcall('INFO', 'memory')
  local function read_field(name)
    return type(info) == 'string' and tonumber(info:match(name .. ':(%d+)')) or 0
  end
  local max_bytes = read_field('maxmemory')
  local used_bytes = read_field('used_memory') - read_field('mem_not_counted_for_evict')
  local free_bytes = max_bytes > 0 and max_bytes * admit_percent / 100 - used_bytes
    or UNLIMITED_BYTES
  local allowance = math.max((free_bytes - byte_count) / SHARE_COUNT, 0)
  redis.call('SET', allowance_key, string.format('%d', allowance), 'PX', sample_ttl_ms)
  return free_bytes > 0, max_bytes > 0 and used_bytes * 100 >= max_bytes * critical_percent
end

-- Returns the reply with which a script fails as it would in a full store.
function memory.build_error_reply()
  return redis.error_reply('OOM the memory usage is over ' .. critical_percent .. '%')
end

return memory
