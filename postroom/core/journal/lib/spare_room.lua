-- The memory check for a write that is no new mail, but that a loop could repeat: a claim, a session's start, a grant.
--
-- @include agents/lib/caller.lua
-- @include cold/lib/loans.lua
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/room.lua

-- About what an event takes besides any text, and what each delivery in it adds.
local EVENT_BYTES, DELIVERY_BYTES = 2048, 100
-- What each caller may still write to a full journal, so that one agent's loop does not lock the others out.
local OVERDRAFT_BYTES = 32768

-- Refuses these changes of deliveries, if they would bring old mail back to a full journal.
local function check_room_to_return(changes)
  for _, changed in ipairs(meta.cold > 0 and changes or {}) do
    if is_cold(changed.seq) then
      local used, limit, swing = memory()
      if limit > 0 and used >= mail_limit(limit, swing, 0) then refuse_full(used, limit, 'change to old mail') end
      return
    end
  end
end

-- Refuses at 97% of the limit, with what is kept free. It may write, so it must be a script's last check.
-- `account` is for a write that others must not use up the overdraft of.
local function check_spare_room(bytes, account)
  local used, limit, swing = memory()
  local who = account or caller and caller.name or SYSTEM
  bytes = EVENT_BYTES + (bytes or 0)
  if limit == 0 or used + bytes + meta.endings * ENDING_BYTES + swing < 0.97 * limit then
    call('HDEL', key('overdrafts'), who)
  elseif (call('HGET', key('overdrafts'), who) or 0) + bytes <= OVERDRAFT_BYTES then
    call('HINCRBY', key('overdrafts'), who, bytes)
  else
    refuse_full(used, limit, 'change but those that end work, and only with a note of up to ' .. SHORT_NOTE_BYTES .. ' bytes')
  end
end
