-- Counts what a job of the index has yet to wait for. Arguments: after and through, the bounds of its events.
-- Result: waiting (their messages that are in a line); failed (those that could not be embedded).
-- Bound: constant.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include pipeline/lib/lines.lua

local waiting = 0
for _, line in ipairs(LINES) do waiting = waiting + call('ZCOUNT', key('line', line), args.after + 1, args.through) end
return { waiting = waiting, failed = call('ZCOUNT', key('line', 'failed'), args.after + 1, args.through) }
