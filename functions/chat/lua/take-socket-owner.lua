-- Reads and deletes the user and session of a socket or a socket ticket.
--
-- @param owner_key
-- @return {user_id, session_id}, or nil

local owner = redis.call('HMGET', owner_key, 'user', 'session')
redis.call('DEL', owner_key)
return owner[1] and owner or nil
