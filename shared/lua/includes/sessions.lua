-- The hash of a user's sessions.
--
-- A session is stored in MessagePack as {created, used, idle, ttl, guest, by, payer}. `created` and
-- `used` are in µs, `idle` and `ttl` in ms, and `by` is the account field that authenticated the
-- user. A guest's `payer` is the digest of the IP address whose quota it is charged to.

local sessions = {}

function sessions.get_expiry_us(session)
  return math.min(session.used + session.idle * 1000, session.created + session.ttl * 1000)
end

-- Returns the session if it has not expired. `now_us` is a number.
function sessions.find_session(key, id, now_us)
  local packed = redis.call('HGET', key, id)
  local session = packed and cmsgpack.unpack(packed)
  return session and sessions.get_expiry_us(session) > now_us and session
end

-- Stores the session, keeps the hash at least until it expires, and returns that time.
function sessions.save_session(key, id, session, now_us)
  local expiry_us = sessions.get_expiry_us(session)
  local ttl_ms = math.ceil((expiry_us - now_us) / 1000)
  redis.call('HSET', key, id, cmsgpack.pack(session))
  if redis.call('PTTL', key) < ttl_ms then
    redis.call('PEXPIRE', key, string.format('%d', ttl_ms))
  end
  return expiry_us
end

function sessions.delete_session(key, id)
  redis.call('HDEL', key, id, id .. '/identity', id .. '/roles', id .. '/data', id .. '/agent')
end

-- Deletes the expired sessions, and returns the ids of the others, oldest first.
function sessions.prune_expired(key, now_us)
  local ids, created_us = {}, {}
  for _, field in ipairs(redis.call('HKEYS', key)) do
    if not field:find('/', 1, true) then
      local session = sessions.find_session(key, field, now_us)
      if session then
        ids[#ids + 1], created_us[field] = field, session.created
      else
        sessions.delete_session(key, field)
      end
    end
  end
  table.sort(ids, function(left, right) return created_us[left] < created_us[right] end)
  return ids
end

-- Returns the session in `key` if the user is only a guest: the backend can also start other
-- sessions under a guest's name.
function sessions.find_guest_session(key)
  local session = false
  for _, field in ipairs(redis.call('HKEYS', key)) do
    if not field:find('/', 1, true) then
      session = cmsgpack.unpack(redis.call('HGET', key, field))
      if not session.guest then
        return false
      end
    end
  end
  return session
end

-- Makes `history_keys` expire with the session, if the user is a guest.
function sessions.sync_guest_ttls(key, history_keys)
  if sessions.find_guest_session(key) then
    local ttl_ms = redis.call('PTTL', key)
    for _, history_key in ipairs(history_keys) do
      redis.call('PEXPIRE', history_key, ttl_ms)
    end
  end
end

return sessions
