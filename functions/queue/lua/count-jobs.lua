-- Counts a queue's jobs by state.
--
-- @param queue
-- @return {ready, delayed, leased, dead, µs since the next job became ready}, or nil to be run
--         again

if not queue.requeue_expired_leases() then
  return nil
end

local ready_count = redis.call('ZCOUNT', queue.waiting_key, '-inf', queue.now_us)
return {
  ready_count,
  redis.call('ZCARD', queue.waiting_key) - ready_count,
  redis.call('ZCARD', queue.leased_key),
  redis.call('ZCARD', queue.dead_key),
  ready_count > 0
    and queue.now_us - redis.call('ZRANGE', queue.waiting_key, 0, 0, 'WITHSCORES')[2] or 0,
}
