-- Estimates the memory of a top list. MEMORY USAGE would sample only its head, whose items can be
-- much shorter than those of its tail.
--
-- @param top_key
-- @param slices_key  or false for an all-time list
-- @return {the number of items, the bytes}

local MEMBER_OVERHEAD_BYTES = 110

local items, sampled_bytes = redis.call('ZRANDMEMBER', top_key, 32), 0
for _, item in ipairs(items) do
  sampled_bytes = sampled_bytes + #item + MEMBER_OVERHEAD_BYTES
end
local item_count = redis.call('ZCARD', top_key)
local member_count = item_count + (slices_key and redis.call('ZCARD', slices_key) or 0)
return { item_count, member_count * sampled_bytes / math.max(#items, 1) }
