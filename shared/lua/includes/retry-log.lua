-- The long-lived retry records of one slot. They are packed into blocks, since a key or even a hash
-- field for each would take several times their size.
--
-- An entry is a 12-byte id, its expiry in seconds, and a value. A log is a hash of blocks, whose
-- fields are prefixes of ids in hex. An entry goes to the shortest prefix whose block it fits in.
--
-- There are three logs for TTLs of up to an hour, and three for those of up to a day. They are
-- rotated, for an hour or a day each, so a log has expired before it is written again.
--
-- @param log_keys  the six logs, or none if the script does not use them
-- @param now_us

local retry_log = {}

local ENTRY_FORMAT, MAX_PREFIX_LENGTH = '>c12I4Hc0', 6
-- With its header, a block fits in an allocation of 1 KiB.
local MAX_BLOCK_BYTES = 1016
-- A recorded reply outlives its claim by a minute, and an expiry is rounded up.
local MAX_SHORT_TTL_MS = 3662000

local existing_keys
-- The blocks that the last lookup read, which an insertion of the same `id` reuses.
local blocks_by_key = {}
local is_ttl_set = {}

local function list_prefixes(id)
  local hex = string.format('%02x%02x%02x', id:byte(1, 3))
  return { '', hex:sub(1, 1), hex:sub(1, 2), hex:sub(1, 3), hex:sub(1, 4), hex:sub(1, 5), hex }
end

local function list_existing_keys()
  if not existing_keys then
    existing_keys = {}
    for _, key in ipairs(log_keys) do
      if redis.call('EXISTS', key) == 1 then
        existing_keys[#existing_keys + 1] = key
      end
    end
  end
  return existing_keys
end

-- Returns the value and the expiry in seconds of the live entry `id`, or nil.
function retry_log.find_entry(id)
  local prefixes = list_prefixes(id)
  blocks_by_key = { id = id }
  for _, key in ipairs(list_existing_keys()) do
    blocks_by_key[key] = redis.call('HMGET', key, unpack(prefixes))
    for _, block in ipairs(blocks_by_key[key]) do
      local offset = block and block:find(id, 1, true)
      while offset do
        local _, expiry_s, value, next_offset = struct.unpack(ENTRY_FORMAT, block, offset)
        if expiry_s * 1e6 > tonumber(now_us) then
          return value, expiry_s
        end
        offset = block:find(id, next_offset, true)
      end
    end
  end
end

-- Adds an entry for `ttl_ms`, and returns its expiry in seconds.
function retry_log.add_entry(id, value, ttl_ms)
  local is_short = tonumber(ttl_ms) <= MAX_SHORT_TTL_MS
  local rotation_index = math.floor(now_us / (is_short and 3600e6 or 86400e6)) % 3
  local key, prefixes = log_keys[rotation_index + (is_short and 1 or 4)], list_prefixes(id)
  local blocks = blocks_by_key.id == id and blocks_by_key[key]
  if not blocks then
    blocks = redis.call('HMGET', key, unpack(prefixes))
    -- The log may be new.
    existing_keys = nil
  end
  blocks_by_key = {}

  local expiry_s = math.ceil((now_us + ttl_ms * 1000) / 1e6)
  local entry, index = struct.pack(ENTRY_FORMAT, id, expiry_s, #value, value), 1
  while index <= MAX_PREFIX_LENGTH and blocks[index]
    and #blocks[index] + #entry > MAX_BLOCK_BYTES do
    index = index + 1
  end
  redis.call('HSET', key, prefixes[index], (blocks[index] or '') .. entry)
  if not is_ttl_set[ttl_ms] and redis.call('PTTL', key) < tonumber(ttl_ms) then
    redis.call('PEXPIRE', key, ttl_ms)
  end
  is_ttl_set[ttl_ms] = true
  return expiry_s
end

-- Returns `block` without the entries whose value starts with `prefix`.
function retry_log.remove_entries(block, prefix)
  local entries, offset = {}, 1
  while offset <= #block do
    local _, _, value, next_offset = struct.unpack(ENTRY_FORMAT, block, offset)
    if value:sub(1, #prefix) ~= prefix then
      entries[#entries + 1] = block:sub(offset, next_offset - 1)
    end
    offset = next_offset
  end
  return table.concat(entries)
end

return retry_log
