-- Reads the states of entities in one bucket, and stops once their size reaches `max_bytes`.
--
-- @param entity_keys
-- @param fields       each entity's field or member in its key, or empty if entities have none
-- @param command      the command that reads one state
-- @param max_bytes
-- @return {{state}, ...}, in the order of entity_keys

local remaining_bytes = tonumber(max_bytes)

local states = {}
for index, key in ipairs(entity_keys) do
  local state
  if fields[index] then
    state = redis.call(command, key, fields[index])
  else
    state = redis.call(command, key)
  end
  states[index] = { state }
  for _, part in ipairs(type(state) == 'table' and state or { state or '' }) do
    remaining_bytes = remaining_bytes - #part
  end
  if remaining_bytes <= 0 then
    break
  end
end
return states
