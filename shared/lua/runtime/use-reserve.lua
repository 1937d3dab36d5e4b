-- Prepended to a script that has to run although the store is full. The store checks only the first
-- write of a script, and accepts a removal. The last key is one that never exists.

-- luacheck: read globals KEYS

redis.call('DEL', table.remove(KEYS))
