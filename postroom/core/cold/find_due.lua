-- Whether a move has anything to do. Arguments: age_ms, everything; restoring, during a restore.
-- Result: due; and unfilled, the views that lack old mail, and need a job to fill them.
-- Bound: one event, and the summaries of the running jobs.
--
-- @include cold/lib/pace.lua
-- @include journal/lib/base.lua
-- @include journal/lib/events.lua
-- @include journal/lib/keys.lua
-- @include pipeline/lib/gaps.lua

local most, pressed = move_bounds()
-- Old mail gathers for a hundredth of its age, since the database stores many texts better than one.
local due = most > meta.cold and (pressed > meta.cold or is_older((entry(meta.cold + 1)), 1.01 * args.age_ms))
local unfilled = {}
for _, view in ipairs({ 'graph', 'index' }) do unfilled[#unfilled + 1] = wants_filling(view) and view or nil end
return { due = due or call('ZCOUNT', key('staying'), 0, meta.cold) > 0, unfilled = unfilled }
