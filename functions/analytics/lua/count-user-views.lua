-- Adds views to the lists of a group of users in one partition. While memory is low, a list gains
-- no item.
--
-- @param users            {top_key, recent_key, sessions_key or false unless it may be a guest}
-- @param evicted_key      exists if a user of the partition has lost a whole list
-- @param top_capacity
-- @param recent_capacity
-- @param ttl_ms           of both lists, unless they are a guest's
-- @param max_added_bytes
-- @param events           each subject is '<zero-based index in users>/<item>'
-- @param lists
-- @param sessions
-- @param memory
-- @return the number of new views, or {that number, the number of them that were dropped}

local capacity, may_grow = tonumber(top_capacity), memory.admit_bytes(max_added_bytes)
local has_lost_lists = redis.call('EXISTS', evicted_key) == 1
local dropped_count, is_ttl_renewed = 0, {}

local new_count = events.apply_new(function(subject, at_us)
  local user_index, item = subject:match('^(%d+)/(.*)')
  local user = users[user_index + 1]
  local is_new_list = (has_lost_lists or not may_grow) and redis.call('EXISTS', user.top_key) == 0
  if is_new_list and not may_grow then
    dropped_count = dropped_count + 1
    redis.call('SET', evicted_key, '', 'PX', ttl_ms)
    return false
  end
  local is_dropped = not lists.count_item(user.top_key, item, capacity, may_grow)
  if is_dropped or is_new_list then
    lists.mark_inexact(user.top_key)
  end
  dropped_count = dropped_count + (is_dropped and 1 or 0)
  lists.record_recent_view(user.recent_key, item, at_us, recent_capacity, may_grow)
  if not is_ttl_renewed[user_index] then
    is_ttl_renewed[user_index] = true
    redis.call('PEXPIRE', user.top_key, ttl_ms)
    redis.call('PEXPIRE', user.recent_key, ttl_ms)
    if user.sessions_key then
      sessions.sync_guest_ttls(user.sessions_key, { user.top_key, user.recent_key })
    end
  end
  return not is_dropped
end)
return events.build_replies(new_count, dropped_count)
