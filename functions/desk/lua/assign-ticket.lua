-- Assigns the oldest waiting ticket to an agent.
--
-- @param desk
-- @param agent
-- @param capacity  the maximum number of tickets assigned to `agent`
-- @param lease_ms
-- @return {status, {ticket row} or {} if none is waiting}, or nil to run again

local MAX_SAMPLE_COUNT = 20
-- Caps a sample, so that a long period without agents does not distort later estimates.
local MAX_SAMPLE_SECONDS = 3600

if not desk.process_expired_tickets() then
  return nil, DO_NOT_RECORD
end
local agent_start = '(' .. desk.build_index_prefix('assigned', agent)
if redis.call('ZLEXCOUNT', desk.index_key, agent_start, agent_start .. '~') >= tonumber(capacity)
then
  return { 'at capacity', false }, DO_NOT_RECORD
end
local queue_start = '(' .. desk.build_index_prefix('waiting')
local head_entry =
  redis.call('ZRANGEBYLEX', desk.index_key, queue_start, queue_start .. '~', 'LIMIT', 0, 1)[1]
if not head_entry then
  return { 'ok', {} }, DO_NOT_RECORD
end

local ticket = desk.load_ticket(desk.parse_ticket_id(head_entry))
ticket.turns, ticket.lease = ticket.turns + 1, lease_ms * 1000
desk.update_ticket(ticket, 'assigned', agent, desk.now_us + ticket.lease)
desk.add_outbox_entry(ticket)

-- The field `pace` is a moving average of the seconds that a ticket is at the head of the queue.
local mean_seconds, sample_count, last_assigned_us =
  unpack(redis.call('HMGET', desk.key, 'pace', 'samples', 'served'))
local head_since_us = math.max(ticket.id, last_assigned_us or 0)
local sample_seconds = math.min(math.max(desk.now_us - head_since_us, 0) / 1e6, MAX_SAMPLE_SECONDS)
mean_seconds, sample_count = mean_seconds or 0, math.min((sample_count or 0) + 1, MAX_SAMPLE_COUNT)
redis.call('HSET', desk.key, 'pace', mean_seconds + (sample_seconds - mean_seconds) / sample_count,
  'samples', sample_count, 'served', string.format('%d', desk.now_us))
return { 'ok', { desk.build_row(ticket) } }
