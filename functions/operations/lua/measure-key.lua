-- Measures a key.
--
-- @param key
-- @return {its bytes, the seconds since its last use, its TTL in ms}

local KEY_OVERHEAD_BYTES, ELEMENT_OVERHEAD_BYTES = 150, 50
local READ_COMMANDS = { string = { 'MGET' }, hash = { 'HGETALL' },
  list = { 'LRANGE', 0, -1 }, zset = { 'ZRANGE', 0, -1 } }

-- For a store that forbids MEMORY. Unlike that command, reading a key counts as a use of it.
local function estimate_bytes()
  local command, bytes = READ_COMMANDS[redis.call('TYPE', key).ok], KEY_OVERHEAD_BYTES
  for _, element in ipairs(command and redis.call(command[1], key, unpack(command, 2)) or {}) do
    bytes = bytes + #(element or '') + ELEMENT_OVERHEAD_BYTES
  end
  return bytes
end

-- A store can forbid OBJECT too.
local idle_seconds = tonumber(redis.pcall('OBJECT', 'IDLETIME', key))
local bytes = tonumber(redis.pcall('MEMORY', 'USAGE', key)) or estimate_bytes()
return { bytes, idle_seconds or 0, redis.call('PTTL', key) }
