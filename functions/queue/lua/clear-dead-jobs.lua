-- Redrives or deletes dead jobs.
--
-- A redriven job reacquires its dedupe key, after any job that currently holds it.
--
-- @param queue
-- @param is_redrive  false to delete the jobs
-- @param after_id
-- @param max_jobs
-- @param job_ids     the jobs to clear; if empty, the first `max_jobs` after `after_id`
-- @return {job count, last id}, or nil to be run again

if not queue.requeue_expired_leases() then
  return nil, DO_NOT_RECORD
end

local candidate_ids = #job_ids > 0 and job_ids
  or redis.call('ZRANGEBYSCORE', queue.dead_key, '(' .. after_id, '+inf', 'LIMIT', 0, max_jobs)
local ids = {}
for _, id in ipairs(candidate_ids) do
  ids[#ids + 1] = redis.call('ZREM', queue.dead_key, id) == 1 and id or nil
end

if is_redrive then
  local jobs, start_us = queue.load_jobs(ids), queue.allocate_timestamps(#ids)
  for index, job in ipairs(jobs) do
    job.ready_at_us, job.attempts, job.claim_id = start_us + index, 0, ''
  end
  queue.acquire_dedupe_keys(jobs)
  queue.save_waiting_jobs(jobs)
else
  queue.delete_jobs(ids)
end
return { #ids, ids[#ids] or after_id }
