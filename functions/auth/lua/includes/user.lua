-- One user's account, sessions and presence, which share a slot.
--
-- @param sessions_key
-- @param account_key
-- @param history_keys  the view and search lists
-- @param now_us
-- @param user_id
-- @param sessions
-- @param presence

local user = { sessions_key = sessions_key, account_key = account_key, now_us = tonumber(now_us),
  sessions = sessions }

-- Whether the account's `field` equals `value`. A missing field equals ''.
function user.has_value(field, value)
  return (redis.call('HGET', account_key, field) or '') == value
end

-- `precondition` is {field, value}. One with an empty `field` is always met.
function user.meets_precondition(precondition)
  return precondition.field == '' or user.has_value(precondition.field, precondition.value)
end

function user.record_login()
  presence.record_login(user_id, presence.get_event_time(user_id, user.now_us))
end

-- Deletes the sessions for which `should_end(id)` is true. Records a logout if none remains,
-- and then also deletes a guest's history.
function user.end_sessions(should_end)
  local remaining_count, is_guest = 0, sessions.find_guest_session(sessions_key)
  for _, id in ipairs(sessions.prune_expired(sessions_key, user.now_us)) do
    if should_end(id) then
      sessions.delete_session(sessions_key, id)
    else
      remaining_count = remaining_count + 1
    end
  end
  if remaining_count == 0 then
    if is_guest then
      redis.call('UNLINK', unpack(history_keys))
    end
    presence.record_logout(user_id, presence.get_event_time(user_id, user.now_us))
  end
end

return user
