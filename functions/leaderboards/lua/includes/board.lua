-- One board. Every script must return nil if `board.is_config_outdated`.
--
-- A member of a ranking is the score, duration and time in 19, 19 and 16 digits, then the username.
-- Members whose first `TIE_LENGTH` bytes are equal are tied.
--
-- @param board_key
-- @param periods         {ranking_key, players_key} each
-- @param config_version  the version of the caller's config
-- @param ties_share_rank

local USERNAME_START = 55

local board = { TIE_LENGTH = 38, key = board_key, periods = periods }
board.is_config_outdated = config_version ~= (redis.call('HGET', board_key, 'version') or '')

function board.list_period_keys()
  local keys = {}
  for index, period in ipairs(periods) do
    keys[2 * index - 1], keys[2 * index] = period.ranking_key, period.players_key
  end
  return keys
end

-- Returns the player record that submit-scores.lua stores, or false.
function board.find_player(period, username)
  local packed = redis.call('HGET', period.players_key, username)
  return packed and cmsgpack.unpack(packed)
end

local function get_rank(period, member)
  if ties_share_rank then
    local standing = member:sub(1, board.TIE_LENGTH)
    return redis.call('ZLEXCOUNT', period.ranking_key, '-', '(' .. standing) + 1
  end
  return redis.call('ZRANK', period.ranking_key, member) + 1
end

local remaining_data_bytes = 2 * 1024 * 1024

-- Returns {rank, member, data}. `rank` is looked up if it is nil. `data` is false once the script
-- has read 2 MiB of data.
function board.load_row(period, member, rank)
  local data = remaining_data_bytes > 0
    and (redis.call('HGET', period.players_key, '/' .. member:sub(USERNAME_START)) or 'null')
  remaining_data_bytes = remaining_data_bytes - #(data or '')
  return { rank or get_rank(period, member), member, data }
end

-- Returns {player count, rows, 1 if more follow} for a zero-based, inclusive range of a ranking.
-- The rows end early at the data limit.
function board.load_range(period, first_index, last_index)
  local player_count, rows = redis.call('ZCARD', period.ranking_key), {}
  for index, member in ipairs(redis.call('ZRANGE', period.ranking_key, first_index, last_index)) do
    -- Only the first row's rank has to be looked up.
    local previous_row = rows[index - 1]
    local is_tied = previous_row and ties_share_rank
      and previous_row[2]:sub(1, board.TIE_LENGTH) == member:sub(1, board.TIE_LENGTH)
    local rank = previous_row and (is_tied and previous_row[1] or first_index + index)
    local row = board.load_row(period, member, rank)
    if not row[3] then
      break
    end
    rows[index] = row
  end
  return { player_count, rows, first_index + #rows < player_count and 1 or 0 }
end

return board
