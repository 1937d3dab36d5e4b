-- Replaces a password hash with another hash of the same password. Sessions are not affected.
--
-- @param account_key
-- @param expected_hash  nothing changes if the account has a different hash
-- @param new_hash
-- @return nil

if redis.call('HGET', account_key, 'password') == expected_hash then
  redis.call('HSET', account_key, 'password', new_hash)
end
return nil
