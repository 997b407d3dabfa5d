-- Lets one producer make the run that POSTROOM_RETENTION_DAYS asks for. Arguments: every_ms.
-- Result: the seq up to which earlier rounds have looked at the mail; or nothing, if no round is due.
-- Bound: two fields.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua

local began_at, through = unpack(call('HMGET', key('retention'), 'began_at', 'through'))
-- A time in the future was noted while the clock was wrong.
if math.abs(now - (began_at or 0)) < args.every_ms then return nil end
call('HSET', key('retention'), 'began_at', now)
return tonumber(through) or 0
