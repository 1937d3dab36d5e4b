-- Sends one command for many values, since a call costs more than the work that it does.

local batch = {}

function batch.append_pair(list, first, second)
  list[#list + 1] = first
  list[#list + 1] = second
end

-- Returns the reply, or an empty table without calling the store if `values` is empty.
function batch.send_command(command, key, values)
  return #values > 0 and redis.call(command, key, unpack(values)) or {}
end

return batch
