-- One desk, and the transitions between ticket statuses.
--
-- A script on a desk returns {'ok', result}, {error status, nil}, or nil if it has to run again.
--
-- A ticket is stored in MessagePack, so its field names are part of the stored format:
--   id        the µs when it was opened, which also orders the queue
--   user, status, agent
--   due       the µs when `status` expires
--   revision  increases with each change
--   turns     the number of assignments
--   lease     the duration of the last lease, in µs
--   has_room  absent in tickets from 0.1.0, which have a room only after their first assignment
--
-- @param desk_key
-- @param tickets_key   each ticket by `<id>`, and its subject by `/<id>`
-- @param index_key     `<status>//<id>` and `<status>/<agent>/<id>`, sorted lexicographically
-- @param due_key       ticket ids, scored by `due`
-- @param outbox_key    `<desk name>/<id>` of the bucket's tickets whose rooms have to be updated
-- @param now_us
-- @param ttl_ms        how long the desk's keys outlive their last change
-- @param desk_name
-- @param max_wait_ms   a ticket that waits for this long is cancelled
-- @param retention_ms  how long a closed or cancelled ticket is retained

local desk = {
  key = desk_key, tickets_key = tickets_key, index_key = index_key, due_key = due_key,
  name = desk_name, now_us = tonumber(now_us), max_wait_us = max_wait_ms * 1000,
}

-- The values of `RoomSyncState` in ticket.rs.
local ROOM_ABSENT, ROOM_PENDING, ROOM_SYNCED = 0, 1, 2
local EXPIRY_BATCH_SIZE = 50
local ID_LENGTH = 16

function desk.load_ticket(id)
  local packed = redis.call('HGET', tickets_key, id)
  return packed and cmsgpack.unpack(packed)
end

-- Returns the prefix of the index entries with `status`: those of `agent`, or else of all tickets.
function desk.build_index_prefix(status, agent)
  return status .. '/' .. (agent or '') .. '/'
end

function desk.parse_ticket_id(index_entry)
  return index_entry:sub(-ID_LENGTH)
end

local function build_index_entries(ticket)
  return desk.build_index_prefix(ticket.status) .. ticket.id,
    desk.build_index_prefix(ticket.status, ticket.agent) .. ticket.id
end

local function build_outbox_entry(id)
  return desk_name .. '/' .. id
end

local function has_room(ticket)
  return ticket.has_room or ticket.turns > 0
end

-- Stores a new revision of `ticket`, whose `status` expires at `due_us`.
function desk.update_ticket(ticket, status, agent, due_us)
  redis.call('ZADD', due_key, string.format('%d', due_us), ticket.id)
  if ticket.status then
    redis.call('ZREM', index_key, build_index_entries(ticket))
  end
  ticket.status, ticket.agent, ticket.due = status, agent, due_us
  ticket.revision = ticket.revision + 1
  local status_entry, agent_entry = build_index_entries(ticket)
  redis.call('ZADD', index_key, 0, status_entry, 0, agent_entry)
  redis.call('HSET', tickets_key, ticket.id, cmsgpack.pack(ticket))
  for _, key in ipairs({ desk_key, tickets_key, index_key, due_key }) do
    redis.call('PEXPIRE', key, ttl_ms)
  end
end

-- Records that the ticket's room, which is in another slot, has to be updated.
function desk.add_outbox_entry(ticket)
  redis.call('ZADD', outbox_key, 'NX', now_us, build_outbox_entry(ticket.id))
end

function desk.delete_outbox_entry(id)
  redis.call('ZREM', outbox_key, build_outbox_entry(id))
end

-- `status` is 'closed' or 'cancelled'.
function desk.end_ticket(ticket, status, ended_us)
  desk.update_ticket(ticket, status, ticket.agent, ended_us + retention_ms * 1000)
  redis.call('HDEL', desk_key, '/' .. ticket.user)
  if has_room(ticket) then
    desk.add_outbox_entry(ticket)
  end
end

function desk.requeue_ticket(ticket, requeued_us)
  desk.update_ticket(ticket, 'waiting', nil, math.max(ticket.id + desk.max_wait_us, requeued_us))
end

function desk.delete_ticket(ticket)
  redis.call('ZREM', due_key, ticket.id)
  redis.call('ZREM', index_key, build_index_entries(ticket))
  redis.call('HDEL', tickets_key, ticket.id, '/' .. ticket.id)
end

-- Requeues, cancels or deletes one batch of the tickets whose status has expired. Returns false if
-- more may remain; the script must then return nil.
function desk.process_expired_tickets()
  for _ = 1, EXPIRY_BATCH_SIZE do
    local id = redis.call('ZRANGEBYSCORE', due_key, 0, now_us, 'LIMIT', 0, 1)[1]
    if not id then
      return true
    end
    local ticket = desk.load_ticket(id)
    if ticket.status == 'assigned' then
      desk.requeue_ticket(ticket, ticket.due)
    elseif ticket.status == 'waiting' then
      desk.end_ticket(ticket, 'cancelled', ticket.due)
    else
      desk.delete_ticket(ticket)
    end
  end
  return false
end

-- The index of the subject in the result of `build_row`.
desk.SUBJECT_INDEX = 3

-- Returns `ticket` as a `TicketRow` of ticket.rs.
function desk.build_row(ticket)
  local queue_start = '[' .. desk.build_index_prefix('waiting')
  local is_waiting = ticket.status == 'waiting'
  local room_state = ROOM_ABSENT
  if has_room(ticket) then
    local is_pending = redis.call('ZSCORE', outbox_key, build_outbox_entry(ticket.id))
    room_state = is_pending and ROOM_PENDING or ROOM_SYNCED
  end
  return {
    ticket.id, ticket.user, redis.call('HGET', tickets_key, '/' .. ticket.id), ticket.status,
    ticket.agent or false, ticket.due, ticket.revision, ticket.turns,
    is_waiting and redis.call('ZLEXCOUNT', index_key, queue_start, queue_start .. ticket.id),
    is_waiting and redis.call('HGET', desk_key, 'pace'),
    room_state,
  }
end

return desk
