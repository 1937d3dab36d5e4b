-- Reads a page of one period's ranking.
--
-- @param board
-- @param max_rows
-- @param after_member  false for the first page
-- @return {player count, rows, 1 if more follow}, or nil if the caller's config is outdated

if board.is_config_outdated then
  return nil
end
local period = board.periods[1]
local first_index =
  after_member and redis.call('ZLEXCOUNT', period.ranking_key, '-', '[' .. after_member) or 0
return board.load_range(period, first_index, first_index + max_rows - 1)
