-- Reads sites in order of name.
--
-- @param geo_index
-- @param after_name  the exclusive lower bound, or false
-- @param limit
-- @return the sites' records

local lower_bound = '(' .. (after_name or '')
local names = redis.call('ZRANGEBYLEX', geo_index.times_key, lower_bound, '+', 'LIMIT', 0, limit)
return geo_index.get_records(names)
