-- Reads a page of dead jobs.
--
-- @param queue
-- @param after_id
-- @param max_jobs
-- @param max_bytes
-- @param batch
-- @return {{id, attempts, died_at_us, payload} for each job, 1 if more follow}, or nil to be run
--         again

if not queue.requeue_expired_leases() then
  return nil
end

local page_ids =
  redis.call('ZRANGEBYSCORE', queue.dead_key, '(' .. after_id, '+inf', 'LIMIT', 0, max_jobs)
local jobs, ids = queue.truncate_to_byte_limit(queue.load_jobs(page_ids), max_bytes)
local rows = batch.send_command('HMGET', queue.payloads_key, ids)
for index, job in ipairs(jobs) do
  rows[index] = { job.id, job.attempts, job.ready_at_us, rows[index] }
end
local remaining_count = redis.call('ZCOUNT', queue.dead_key, '(' .. (ids[#ids] or after_id), '+inf')
return { rows, math.min(remaining_count, 1) }
