-- The store runs Lua 5.1.
std = 'lua51'
max_line_length = 100

-- A file sees the parameters that its `@param` lines name. The build checks these against Rust.
local paths = io.popen("find functions shared -name '*.lua'")
for path in paths:lines() do
  local names = { 'redis', 'cmsgpack', 'struct', 'DO_NOT_RECORD' }
  for line in io.lines(path) do
    names[#names + 1] = line:match('^%-%- @param (%S+)')
  end
  files[path].read_globals = names
end
paths:close()
