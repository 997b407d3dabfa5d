-- Marks the caller's deliveries up to a seq, passing over those that refuse the mark.
-- Arguments: mark, through, sends_per_minute, paused. Result: the progress of its plan, with count; or only `paused`.
-- Bound: a STEP of work, and one task's deliveries more. The rest is a plan.
--
-- @include agents/lib/caller.lua
-- @include journal/lib/base.lua
-- @include journal/lib/plans.lua
-- @include journal/lib/ranges.lua
-- @include mailbox/lib/inbox.lua
-- @include mailbox/lib/marking.lua
-- @include mailbox/lib/rate.lua

local me, mark, through = caller, args.mark, math.min(args.through, head)
local ranges = inbox(me.name, CANDIDATES[mark])
for _, range in ipairs(ranges) do range.through = through end
if not args.paused then check_mark_limits(me.name, mark, size_in_redis(ranges)) end
local plan = { does = 'mark', agent = me.name, session = me.session, mark = mark, through = through }
local progress = begin_plan_if_needed(plan, mark_step)
if TELLS_SENDER[mark] and (progress.count or 0) > 0 then count_send(me.name) end
return progress
