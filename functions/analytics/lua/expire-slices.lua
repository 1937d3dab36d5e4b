-- Subtracts expired slices from one bucket of a rolling window.
--
-- @param window      {top_key, slices_key, is_day}
-- @param now_us
-- @param max_slices  0 only checks whether any have expired
-- @param windows
-- @return {the number of slices subtracted, 1 if more have expired}

local slice_count, has_more = windows.expire_slices(window, now_us, tonumber(max_slices))
return { slice_count, has_more and 1 or 0 }
