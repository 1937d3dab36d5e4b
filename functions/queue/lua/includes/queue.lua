-- One queue, and the state transitions of its jobs.
--
-- A job's `id` is its enqueue time in µs. `ready_at_us` is when it becomes ready, or when it died.
-- `claim_id` identifies its last claim, and `dedupe_member` is its member of `dedupe_key`; each is
-- '' if there is none.
--
-- @param clock_key     the last timestamp that was allocated
-- @param payloads_key
-- @param jobs_key
-- @param waiting_key   ready and delayed jobs, scored by `ready_at_us`
-- @param leased_key    leased jobs, scored by lease expiry
-- @param dead_key      dead jobs, scored by id
-- @param dedupe_key
-- @param now_us
-- @param clock_ttl_ms
-- @param batch

local queue = {
  payloads_key = payloads_key, jobs_key = jobs_key, waiting_key = waiting_key,
  leased_key = leased_key, dead_key = dead_key, dedupe_key = dedupe_key,
  -- Never before an allocated timestamp, so that order is preserved even if clocks differ.
  now_us = math.max(now_us, redis.call('GET', clock_key) or 0),
}

-- Allocates `count` consecutive timestamps, and returns the one before the first.
function queue.allocate_timestamps(count)
  redis.call('SET', clock_key, string.format('%d', queue.now_us + count), 'PX', clock_ttl_ms)
  queue.now_us = queue.now_us + count
  return queue.now_us - count
end

-- Returns the jobs with `ids`, with false for each that does not exist.
function queue.load_jobs(ids)
  local jobs = batch.send_command('HMGET', jobs_key, ids)
  for index, packed in ipairs(jobs) do
    if packed then
      local ready_at_us, attempts, max_attempts, size, claim_id, dedupe_member =
        cmsgpack.unpack(packed)
      jobs[index] = { id = ids[index], ready_at_us = ready_at_us, attempts = attempts,
        max_attempts = max_attempts, size = size, claim_id = claim_id,
        dedupe_member = dedupe_member }
    end
  end
  return jobs
end

-- Stores `jobs`, and adds each to the sorted set `set_key` with the score `get_score(job)`.
local function save_jobs(jobs, set_key, get_score)
  local records, members = {}, {}
  for _, job in ipairs(jobs) do
    batch.append_pair(members, string.format('%d', get_score(job)), job.id)
    batch.append_pair(records, job.id, cmsgpack.pack(job.ready_at_us, job.attempts,
      job.max_attempts, job.size, job.claim_id, job.dedupe_member))
  end
  batch.send_command('HSET', jobs_key, records)
  batch.send_command('ZADD', set_key, members)
end

function queue.save_waiting_jobs(jobs)
  save_jobs(jobs, waiting_key, function(job) return job.ready_at_us end)
end

function queue.save_leased_jobs(jobs, lease_ms)
  local expiry_us = queue.now_us + lease_ms * 1000
  save_jobs(jobs, leased_key, function() return expiry_us end)
end

-- A member is '<digest><time><job id>', so the holders of a dedupe key sort by acquisition time.
function queue.acquire_dedupe_keys(jobs)
  local DIGEST_LENGTH, timestamp, members = 22, string.format('%d', queue.now_us), {}
  for _, job in ipairs(jobs) do
    if job.dedupe_member ~= '' then
      job.dedupe_member = job.dedupe_member:sub(1, DIGEST_LENGTH) .. timestamp .. job.id
      batch.append_pair(members, '0', job.dedupe_member)
    end
  end
  batch.send_command('ZADD', dedupe_key, members)
end

function queue.release_dedupe_keys(jobs)
  local members = {}
  for _, job in ipairs(jobs) do
    members[#members + 1] = job.dedupe_member ~= '' and job.dedupe_member or nil
  end
  batch.send_command('ZREM', dedupe_key, members)
end

-- Requeues jobs that are no longer leased, and dead-letters those that reached `max_attempts`.
function queue.retry_jobs(jobs)
  local waiting_jobs, dead_jobs = {}, {}
  for _, job in ipairs(jobs) do
    if job.attempts < job.max_attempts then
      waiting_jobs[#waiting_jobs + 1] = job
    else
      dead_jobs[#dead_jobs + 1], job.ready_at_us = job, queue.now_us
    end
  end
  queue.save_waiting_jobs(waiting_jobs)
  queue.release_dedupe_keys(dead_jobs)
  save_jobs(dead_jobs, dead_key, function(job) return job.id end)
end

function queue.delete_jobs(ids)
  batch.send_command('HDEL', payloads_key, ids)
  batch.send_command('HDEL', jobs_key, ids)
end

-- Requeues one batch of jobs with expired leases at their original positions. Returns false if more
-- may remain, in which case the script must return nil to be run again.
function queue.requeue_expired_leases()
  local BATCH_SIZE = 500
  local ids = redis.call('ZRANGEBYSCORE', leased_key, '-inf', queue.now_us, 'LIMIT', 0, BATCH_SIZE)
  batch.send_command('ZREM', leased_key, ids)
  queue.retry_jobs(queue.load_jobs(ids))
  return #ids < BATCH_SIZE
end

-- Returns the longest prefix of `jobs` that fits in `max_bytes` of a response, and its ids.
function queue.truncate_to_byte_limit(jobs, max_bytes)
  local MAX_METADATA_BYTES = 128
  local prefix, ids, remaining_bytes = {}, {}, max_bytes
  for index, job in ipairs(jobs) do
    remaining_bytes = remaining_bytes - job.size - MAX_METADATA_BYTES
    if remaining_bytes < 0 then
      break
    end
    prefix[index], ids[index] = job, job.id
  end
  return prefix, ids
end

return queue
