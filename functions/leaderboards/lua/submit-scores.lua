-- Applies submissions in order, atomically.
--
-- A player record has `member` and `last`, the time of the latest submission. In the modes 'sum'
-- and 'average' it also has the sums `score` and `duration`, and their counts `scores` and
-- `durations`.
--
-- @param board
-- @param board_name
-- @param mode            'best', 'latest', 'sum' or 'average'
-- @param order_json      returned unchanged: a retry may have another config, and needs the
--                        original order to decode the rows
-- @param period_ttls_ms  a TTL or false for each of the board's periods
-- @param submissions     {fields, data or false} each, where `fields` is
--                        '<period index> <username> <time> <score> <duration or nothing>', and a
--                        '+' after the time marks it as assigned by the server
-- @param batch
-- @param big_integer
-- @return {0, each submission's row, order_json}; {the one-based index of a submission that
--         overflows, {}, order_json}; or nil if the caller's config is outdated

local MAX_RECORDED_DATA_BYTES = 16384

if board.is_config_outdated then
  return nil, DO_NOT_RECORD
end

-- Adds a submission to a player's sums. Returns the aggregate score and duration, or nil on
-- overflow.
local function aggregate_submission(player, score, duration)
  player.score, player.scores = big_integer.add(player.score, score), (player.scores or 0) + 1
  player.duration = big_integer.add(player.duration, duration)
  player.durations = (player.durations or 0) + (duration and 1 or 0)
  local bound = mode == 'sum' and 1e12 or 4e15
  if not (big_integer.is_within(player.score, bound)
    and big_integer.is_within(player.duration, bound)) then
    return nil
  elseif mode == 'sum' then
    return player.score, player.duration
  end
  return big_integer.divide(player.score, player.scores),
    player.duration and big_integer.divide(player.duration, player.durations)
end

-- There is one change for each period and user.
local changes, changes_by_id, changes_by_submission = {}, {}, {}
for index, submission in ipairs(submissions) do
  local change_id, period_index, username, at_us, time_marker, score, duration =
    submission.fields:match('((%d+) (%S+)) (%d+)(%+?) (%S+) (.*)')
  local change = changes_by_id[change_id]
  if not change then
    period_index = tonumber(period_index)
    local player = board.find_player(board.periods[period_index], username) or { last = '' }
    change = { period_index = period_index, username = username, player = player,
      old_member = player.member }
    changes[#changes + 1], changes_by_id[change_id] = change, change
  end
  changes_by_submission[index] = change
  local player = change.player

  -- A submission with a server-assigned time is the latest, even if clocks differ.
  at_us = time_marker == '+' and at_us < player.last and player.last or at_us
  local is_latest = at_us >= player.last
  player.last = is_latest and at_us or player.last
  score, duration = big_integer.parse(score), big_integer.parse(duration)
  if mode == 'sum' or mode == 'average' then
    score, duration = aggregate_submission(player, score, duration)
    if not score then
      return { index, {}, order_json }
    end
    at_us = player.last
  end

  local standing = big_integer.to_sort_key(score) .. big_integer.to_sort_key(duration)
  local member, current_member = standing .. at_us .. username, player.member
  local is_effective = not current_member or (mode == 'best' and member < current_member)
    or (mode ~= 'best' and (mode ~= 'latest' or is_latest))
  if is_effective and (mode == 'best' or not current_member
    or current_member:sub(1, board.TIE_LENGTH) ~= standing) then
    player.member = member
  end
  change.data = is_effective and submission.data or change.data
end

if #changes > 0 then
  redis.call('HSETNX', board.key, 'name', board_name)
end

-- Writes are batched into one command of each kind for each period.
local writes_by_period = {}
for _, change in ipairs(changes) do
  local writes = writes_by_period[change.period_index]
    or { players = {}, data = {}, new_members = {}, old_members = {} }
  writes_by_period[change.period_index] = writes
  batch.append_pair(writes.players, change.username, cmsgpack.pack(change.player))
  if change.data then
    batch.append_pair(writes.data, '/' .. change.username, change.data)
  end
  if change.old_member ~= change.player.member then
    batch.append_pair(writes.new_members, '0', change.player.member)
    writes.old_members[#writes.old_members + 1] = change.old_member
  end
end
for period_index, writes in pairs(writes_by_period) do
  local period, ttl_ms = board.periods[period_index], period_ttls_ms[period_index]
  batch.send_command('HSET', period.players_key, writes.players)
  batch.send_command('HSET', period.players_key, writes.data)
  batch.send_command('ZADD', period.ranking_key, writes.new_members)
  batch.send_command('ZREM', period.ranking_key, writes.old_members)
  if ttl_ms then
    redis.call('PEXPIRE', period.ranking_key, ttl_ms)
    redis.call('PEXPIRE', period.players_key, ttl_ms)
  end
end

local rows, rows_without_data, data_bytes = {}, {}, 0
for index, change in ipairs(changes_by_submission) do
  local row = board.load_row(board.periods[change.period_index], change.player.member)
  rows[index], rows_without_data[index] = row, { row[1], row[2], false }
  data_bytes = data_bytes + #(row[3] or '')
end
-- The second value replaces the reply in the retry record.
return { 0, rows, order_json },
  data_bytes > MAX_RECORDED_DATA_BYTES and { 0, rows_without_data, order_json } or nil
