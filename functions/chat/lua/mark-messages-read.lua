-- Advances the actor's read seq. It never decreases, nor exceeds the room's last seq.
--
-- @param room
-- @param seq
-- @return {status, 1 if the room has reached `seq` and otherwise 0, or nil}

local error_reply = room.check_access()
if error_reply then
  return error_reply
end
room.mark_read(room.actor, math.min(seq, room.seq))
return { 'ok', tonumber(seq) <= room.seq and 1 or 0 }
