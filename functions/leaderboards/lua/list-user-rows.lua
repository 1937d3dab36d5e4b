-- Reads the rows of those `usernames` that are in one period's ranking.
--
-- @param board
-- @param usernames
-- @return {player count, rows, 0}, or nil if the caller's config is outdated

if board.is_config_outdated then
  return nil
end
local period, rows = board.periods[1], {}
for _, username in ipairs(usernames) do
  local player = board.find_player(period, username)
  rows[#rows + 1] = player and board.load_row(period, player.member) or nil
end
return { redis.call('ZCARD', period.ranking_key), rows, 0 }
