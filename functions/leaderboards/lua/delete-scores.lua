-- Deletes one user's scores from every period, or the whole board.
--
-- @param board
-- @param username  false to delete the board and its config
-- @return 1, or nil if the caller's config is outdated

if board.is_config_outdated then
  return nil, DO_NOT_RECORD
elseif not username then
  redis.call('UNLINK', board.key, unpack(board.list_period_keys()))
  return 1
end
for _, period in ipairs(board.periods) do
  local player = board.find_player(period, username)
  if player then
    redis.call('ZREM', period.ranking_key, player.member)
    redis.call('HDEL', period.players_key, username, '/' .. username)
  end
end
return 1
