-- Leases the jobs that have been ready longest.
--
-- It records their ids for a retry itself, since a deduplicated script would record the payloads.
--
-- @param queue
-- @param retry_record_key     the ids of the jobs that this operation has claimed
-- @param retry_record_ttl_ms
-- @param claim_id
-- @param max_jobs
-- @param lease_ms
-- @param max_bytes
-- @param batch
-- @return {id, attempt, payload} for each job, or nil to be run again

local jobs, ids = {}, {}
local retry_record = redis.call('GET', retry_record_key)
if retry_record then
  for _, job in ipairs(queue.load_jobs(cmsgpack.unpack(retry_record))) do
    if job and job.claim_id == claim_id then
      jobs[#jobs + 1], ids[#ids + 1] = job, job.id
    end
  end
elseif not queue.requeue_expired_leases() then
  return nil
else
  local ready_ids =
    redis.call('ZRANGEBYSCORE', queue.waiting_key, '-inf', queue.now_us, 'LIMIT', 0, max_jobs)
  jobs, ids = queue.truncate_to_byte_limit(queue.load_jobs(ready_ids), max_bytes)
  if #jobs > 0 then
    -- The first write is a removal, so that workers can drain a full store.
    redis.call('ZREMRANGEBYRANK', queue.waiting_key, 0, #jobs - 1)
    for _, job in ipairs(jobs) do
      job.attempts, job.claim_id = job.attempts + 1, claim_id
    end
    queue.save_leased_jobs(jobs, lease_ms)
    redis.call('SET', retry_record_key, cmsgpack.pack(ids), 'PX', retry_record_ttl_ms)
  end
end

local rows = batch.send_command('HMGET', queue.payloads_key, ids)
for index, job in ipairs(jobs) do
  rows[index] = { job.id, job.attempts, rows[index] }
end
return rows
