-- Updates an account, and applies the changes to its live sessions.
--
-- @param user
-- @param tombstone_key        a key whose existence cancels the update, or false
-- @param precondition         an account field and its expected value
-- @param retained_session_id  the session that a password change does not end, or false
-- @param changes              {field, value}, where an empty value deletes the field
-- @return {'done', the account's previous fields}, {'voided', {}} or {'refused', {}}

local sessions, sessions_key, account_key = user.sessions, user.sessions_key, user.account_key

local is_registration = precondition.field == 'login'
if tombstone_key and redis.call('EXISTS', tombstone_key) == 1 then
  return { 'voided', {} }
elseif not user.meets_precondition(precondition)
  or (is_registration and user.has_value('disabled', 'true')) then
  return { 'refused', {} }
end

local previous_fields, new_values = redis.call('HGETALL', account_key), {}
local had_password, had_phone = not user.has_value('password', ''), not user.has_value('phone', '')
for _, change in ipairs(changes) do
  new_values[change.field] = change.value
  if change.value == '' then
    redis.call('HDEL', account_key, change.field)
  else
    redis.call('HSET', account_key, change.field, change.value)
  end
end

if new_values.disabled == 'true' or (new_values.password and had_password) then
  user.end_sessions(function(id) return id ~= retained_session_id end)
end
if new_values['phone-pointer'] and had_phone then
  user.end_sessions(function(id)
    return sessions.find_session(sessions_key, id, user.now_us).by == 'phone-pointer'
  end)
end
if new_values.roles then
  for _, id in ipairs(sessions.prune_expired(sessions_key, user.now_us)) do
    redis.call('HSET', sessions_key, id .. '/roles', new_values.roles)
  end
end
return { 'done', previous_fields }
