-- Reads the top list of one bucket of a rolling window, after subtracting its expired slices.
--
-- @param window      {top_key, slices_key, is_day}
-- @param now_us
-- @param max_slices  the maximum number of slices to subtract in this call
-- @param last_rank   the last rank to read
-- @param windows
-- @return items and scores, or nil if expired slices remain and the caller must call again

local _, has_more = windows.expire_slices(window, now_us, tonumber(max_slices))
return not has_more and redis.call('ZRANGE', window.top_key, '0', last_rank, 'WITHSCORES')
