-- Prepended to each script in a debug build. It enforces the restrictions of ElastiCache
-- Serverless, which other stores lack, so that tests detect violations.

-- luacheck: read globals KEYS ARGV

assert(#KEYS > 0 and 3 + #KEYS + #ARGV <= 3999, 'a script needs a key and at most 3,999 arguments')

local declared_keys, unchecked_redis = {}, redis
for _, key in ipairs(KEYS) do
  declared_keys[key] = true
end

local function wrap_with_key_check(function_name)
  return function(command, ...)
    local key = select((command == 'MEMORY' or command == 'OBJECT') and 2 or 1, ...)
    assert(command == 'INFO' or declared_keys[key], 'a script has used an undeclared key')
    return unchecked_redis[function_name](command, ...)
  end
end

-- luacheck: ignore redis
local redis = setmetatable(
  { call = wrap_with_key_check('call'), pcall = wrap_with_key_check('pcall') },
  { __index = unchecked_redis })
