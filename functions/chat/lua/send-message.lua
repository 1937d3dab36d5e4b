-- Appends a message from the actor, unless `dedupe_key` records that it has been sent.
--
-- @param room
-- @param dedupe_key     `<seq> <sent_us> <text_digest> <request_id>` of the first attempt
-- @param dedupe_ttl_ms
-- @param text_json
-- @param text_digest
-- @param request_id
-- @param max_messages   older messages beyond this number are trimmed
-- @return {status, {seq, sent_us, {member to push to...}} or nil}

local seq, sent_us, recorded_digest, recorded_request_id =
  (redis.call('GET', dedupe_key) or ''):match('(%d+) (%d+) (%S+) (%S+)')
local participant_seq = redis.call('HGET', room.key, '/' .. room.actor)
if seq and not (participant_seq and tonumber(seq) > (tonumber(participant_seq) or 0)) then
  -- The record belongs to an erased user of the same name.
  seq = nil
end
if seq and recorded_digest ~= text_digest then
  return { 'other text', false }
elseif seq then
  -- A retry within the same request has not pushed the message yet. A client's retry pushes
  -- nothing.
  local is_same_request = recorded_request_id == request_id
  return { 'ok', { seq, sent_us, is_same_request and redis.call('HKEYS', room.members_key) or {} } }
end

local error_reply = room.check_access()
if error_reply then
  return error_reply
elseif room.closed then
  return { 'closed', false }
end

-- Timestamps never decrease, even with clock skew, so the list is sorted by time.
seq, sent_us = room.seq + 1, string.format('%d', math.max(room.now_us, room.last_sent_us or 0))
redis.call('RPUSH', room.messages_key, sent_us .. ' ' .. room.actor .. ' ' .. text_json)
redis.call('LTRIM', room.messages_key, -math.min(room.count_retained_messages(), max_messages), -1)
redis.call('PEXPIRE', room.messages_key, room.message_ttl_ms)
redis.call('HSET', room.key, 'seq', seq, 'at', sent_us)
room.add_participant(room.actor)
redis.call('SET', dedupe_key, string.format('%d %s %s %s', seq, sent_us, text_digest, request_id),
  'PX', dedupe_ttl_ms)
room.mark_read(room.actor, seq)
if room.kind == 'ticket' then
  room.reset_ttl()
end
return { 'ok', { seq, sent_us, redis.call('HKEYS', room.members_key) } }
