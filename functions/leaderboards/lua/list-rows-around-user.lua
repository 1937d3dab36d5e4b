-- Reads a user's row of one period's ranking, and its neighbors.
--
-- @param board
-- @param neighbor_count  the maximum number of rows on each side
-- @param username
-- @return {player count, rows, 1 if more follow}, or nil if the caller's config is outdated

if board.is_config_outdated then
  return nil
end
local period = board.periods[1]
local player = board.find_player(period, username)
if not player then
  return { redis.call('ZCARD', period.ranking_key), {}, 0 }
end
local index = redis.call('ZRANK', period.ranking_key, player.member)
return board.load_range(period, math.max(index - neighbor_count, 0), index + neighbor_count)
