-- Finds the actor's messages in one batch. An erasure replaces them with tombstones, and removes
-- every reference to the actor from the room.
--
-- @param room
-- @param cursor      the last seq of the previous batch, or false
-- @param is_erasing
-- @return {{{seq, message}...}, the next cursor or nil}

local BATCH_SIZE = 50
local user = room.actor

if is_erasing then
  redis.call('HDEL', room.members_key, user)
  if room.kind == 'direct' then
    redis.call('HSET', room.key, 'retired', '')
  end
  if room.owner == user then
    redis.call('HDEL', room.key, 'owner')
  end
  if room.agent == user then
    redis.call('HDEL', room.key, 'agent', 'lease')
  end
  local closed_by = room.get_closed_by()
  if closed_by[user] then
    closed_by[user], closed_by[''] = nil, true
    room.set_closed_by(closed_by)
  end
end

local rows, last_seq = {}, room.seq
local last_trimmed_seq = room.seq - redis.call('LLEN', room.messages_key)
local first_seq = math.max(tonumber(cursor) or 0, last_trimmed_seq) + 1
if first_seq <= last_seq and redis.call('HEXISTS', room.key, '/' .. user) == 1 then
  last_seq = math.min(first_seq + BATCH_SIZE - 1, room.seq)
  for index, message in ipairs(room.get_messages(first_seq, last_seq)) do
    local seq = first_seq + index - 1
    local sent_us, sender = message:match('^(%d+) (%S*)')
    if sender == user and is_erasing then
      redis.call('LSET', room.messages_key, seq - room.seq - 1, sent_us .. '  null')
    elseif sender == user then
      rows[#rows + 1] = { seq, message }
    end
  end
end
if is_erasing and last_seq == room.seq then
  redis.call('HDEL', room.key, '/' .. user)
end
return { rows, last_seq < room.seq and string.format('%d', last_seq) }
