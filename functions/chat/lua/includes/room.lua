-- One room. Loading it removes a ticket's agent whose lease has expired.
--
-- A script on a room returns {'ok', result} or {error status, nil}.
--
-- @param room_key
-- @param members_key     `<joined seq> <read seq>` by user
-- @param messages_key    `<sent_us> <sender> <text as JSON>`, oldest first
-- @param now_us
-- @param message_ttl_ms  how long a message is retained
-- @param actor           the user for whom the script runs, or false for the backend

local room = {
  key = room_key, members_key = members_key, messages_key = messages_key,
  now_us = tonumber(now_us), message_ttl_ms = message_ttl_ms, actor = actor,
}

do
  local lease_expiry_us, seq, last_sent_us
  -- `closed` is the MessagePack set of the users who have closed the room, with '' for the backend.
  room.kind, room.name, room.owner, room.closed, room.agent, lease_expiry_us, seq, last_sent_us =
    unpack(redis.call('HMGET', room_key,
      'kind', 'name', 'owner', 'closed', 'agent', 'lease', 'seq', 'at'))
  room.seq, room.last_sent_us = tonumber(seq) or 0, tonumber(last_sent_us)
  if lease_expiry_us and tonumber(lease_expiry_us) <= room.now_us then
    redis.call('HDEL', members_key, room.agent)
    redis.call('HDEL', room_key, 'agent', 'lease')
    room.agent = false
  end
end

-- Returns the seq at which `user` joined and the last seq that they have read, or nil for a
-- non-member.
function room.get_membership(user)
  local joined_seq, read_seq = (redis.call('HGET', members_key, user) or ''):match('(%d+) (%d+)')
  return tonumber(joined_seq), tonumber(read_seq)
end

function room.is_member(user)
  return room.get_membership(user) ~= nil
end

function room.mark_read(user, seq)
  local joined_seq, read_seq = room.get_membership(user)
  redis.call('HSET', members_key, user, string.format('%d %d', joined_seq, math.max(read_seq, seq)))
end

-- Adds `user` unless they are a member. Messages up to `joined_seq` count as read.
function room.add_member(user, joined_seq)
  redis.call('HSETNX', members_key, user, string.format('%d %d', joined_seq, joined_seq))
end

-- Marks the room as holding data of `user`. Messages up to the current seq are not that user's,
-- even if an erased user had the same name.
function room.add_participant(user)
  redis.call('HSETNX', room_key, '/' .. user, room.seq)
end

-- Returns an error reply if the room does not exist or the actor is not a member.
function room.check_access()
  if not room.kind then
    return { 'missing', false }
  elseif actor and not room.is_member(actor) then
    return { 'outsider', false }
  end
end

function room.is_actor_owner_or_backend()
  return not actor or actor == room.owner
end

-- Returns the set of the users who had closed the room when it was loaded.
function room.get_closed_by()
  return room.closed and cmsgpack.unpack(room.closed) or {}
end

function room.set_closed_by(users)
  redis.call('HSET', room_key, 'closed', cmsgpack.pack(users))
end

-- Makes the room expire together with a message that is sent now.
function room.reset_ttl()
  redis.call('PEXPIRE', room_key, message_ttl_ms)
  redis.call('PEXPIRE', members_key, message_ttl_ms)
end

-- Returns the stored messages from `first_seq` to `last_seq`, inclusive.
function room.get_messages(first_seq, last_seq)
  return redis.call('LRANGE', messages_key, first_seq - room.seq - 1, last_seq - room.seq - 1)
end

-- Counts the stored messages that have not expired, by binary search.
function room.count_retained_messages()
  local function is_expired(index)
    local sent_us = redis.call('LINDEX', messages_key, index):match('%d+')
    return sent_us + message_ttl_ms * 1000 <= room.now_us
  end
  local stored_count = redis.call('LLEN', messages_key)
  local low, high = 0, stored_count > 0 and is_expired(0) and stored_count or 0
  while low < high do
    local middle = math.floor((low + high) / 2)
    if is_expired(middle) then
      low = middle + 1
    else
      high = middle
    end
  end
  return stored_count - low
end

return room
