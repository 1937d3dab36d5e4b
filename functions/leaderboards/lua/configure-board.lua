-- Replaces a board's config, unless the board has scores that the new config is incompatible with.
--
-- @param board
-- @param is_compatible  whether stored scores have the same meaning under the new config
-- @param new_version
-- @param config_json
-- @return 1 if the config was replaced, 0 if not, or nil if the caller's config is outdated

if board.is_config_outdated then
  return nil, DO_NOT_RECORD
elseif not is_compatible and redis.call('EXISTS', unpack(board.list_period_keys())) > 0 then
  return 0
end
redis.call('HSET', board.key, 'version', new_version, 'config', config_json)
return 1
