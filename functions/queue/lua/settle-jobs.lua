-- Acks or nacks jobs, or extends their leases.
--
-- A receipt is valid until the job is settled, redriven or claimed again, even if its lease has
-- expired. A dead job can only be acked.
--
-- @param queue
-- @param action       'ack', 'nack' or 'extend'
-- @param duration_ms  the new lease, or the delay of a nack; false for exponential backoff
-- @param receipts     '<job id>.<claim id>' each
-- @param batch
-- @return a string with 1 for each valid receipt and 0 for each other, or nil to be run again

local MAX_BACKOFF_MS = 900e3

if not queue.requeue_expired_leases() then
  return nil, DO_NOT_RECORD
end

local requested_ids, claim_ids = {}, {}
for index, receipt in ipairs(receipts) do
  local id, claim_id = receipt:match('^(%d+)%.(.+)$')
  requested_ids[index], claim_ids[index] = id or '', claim_id
end

local flags, jobs, ids = {}, {}, {}
local dead_scores =
  action ~= 'ack' and batch.send_command('ZMSCORE', queue.dead_key, requested_ids) or {}
for index, job in ipairs(queue.load_jobs(requested_ids)) do
  local is_valid = job and job.claim_id == claim_ids[index] and not dead_scores[index]
  flags[index] = is_valid and '1' or '0'
  if is_valid then
    jobs[#jobs + 1], ids[#ids + 1] = job, job.id
  end
end

if #ids == 0 then
  return table.concat(flags), DO_NOT_RECORD
elseif batch.send_command('ZREM', queue.leased_key, ids) ~= #ids then
  batch.send_command('ZREM', queue.waiting_key, ids)
  batch.send_command('ZREM', queue.dead_key, ids)
end
if action == 'ack' then
  queue.release_dedupe_keys(jobs)
  queue.delete_jobs(ids)
elseif action == 'extend' then
  queue.save_leased_jobs(jobs, duration_ms)
else
  local start_us = queue.allocate_timestamps(#jobs)
  for index, job in ipairs(jobs) do
    local delay_ms = duration_ms or math.min(1000 * 2 ^ (job.attempts - 1), MAX_BACKOFF_MS)
    job.ready_at_us, job.claim_id = start_us + index + delay_ms * 1000, ''
  end
  queue.retry_jobs(jobs)
end
return table.concat(flags)
