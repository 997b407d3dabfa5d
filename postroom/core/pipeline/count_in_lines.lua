-- Counts what a job of the index has yet to wait for. Arguments: after and through, the bounds of its events.
-- Result: waiting (their messages that are in a line, or may have found it full); failed (those that could not be embedded).
-- Bound: constant.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include pipeline/lib/gaps.lua
-- @include pipeline/lib/lines.lua

local gap = gap_of('vectors')
local waiting = gap and math.max(0, math.min(gap.through, args.through) - math.max(gap.after, args.after)) or 0
for _, line in ipairs(LINES) do waiting = waiting + call('ZCOUNT', key('line', line), args.after + 1, args.through) end
return { waiting = waiting, failed = call('ZCOUNT', key('line', 'failed'), args.after + 1, args.through) }
