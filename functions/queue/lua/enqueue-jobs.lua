-- Adds the jobs that are not duplicates, or none if the queue would exceed `max_depth`.
--
-- @param queue
-- @param max_depth
-- @param new_jobs   {options, payload} each, where `options` is
--                   '<delay_us> <max_attempts> <dedupe digest or nothing>'
-- @param batch
-- @return {1, ids}, where a duplicate has '=' and the id of the original; {0, {}} if the queue is
--         full; or nil to be run again

if not queue.requeue_expired_leases() then
  return nil, DO_NOT_RECORD
end

-- Returns the id of the job that holds a dedupe key.
local function find_holder_id(digest)
  -- The limits are strings, since the store would format numbers again for each job.
  local member = redis.call('ZRANGEBYLEX', queue.dedupe_key, '(' .. digest, '(' .. digest .. '~',
    'LIMIT', '0', '1')[1]
  return member and member:sub(-16)
end

local ids, jobs, payloads, holder_ids = {}, {}, {}, {}
for _, new_job in ipairs(new_jobs) do
  local delay_us, max_attempts, digest = new_job.options:match('(%d+) (%d+) (.*)')
  local holder_id = digest ~= '' and (holder_ids[digest] or find_holder_id(digest))
  if holder_id then
    ids[#ids + 1] = '=' .. holder_id
  else
    local enqueued_at_us = queue.now_us + #jobs + 1
    local id = string.format('%d', enqueued_at_us)
    jobs[#jobs + 1] = { id = id, ready_at_us = enqueued_at_us + delay_us, attempts = 0,
      max_attempts = tonumber(max_attempts), size = #new_job.payload, claim_id = '',
      dedupe_member = digest }
    ids[#ids + 1], holder_ids[digest] = id, id
    batch.append_pair(payloads, id, new_job.payload)
  end
end
if #jobs > 0 and redis.call('HLEN', queue.jobs_key) + #jobs > tonumber(max_depth) then
  return { 0, {} }, DO_NOT_RECORD
end

queue.allocate_timestamps(#jobs)
queue.acquire_dedupe_keys(jobs)
batch.send_command('HSET', queue.payloads_key, payloads)
queue.save_waiting_jobs(jobs)
return { 1, ids }
