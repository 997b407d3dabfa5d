-- Starts a backfill of a view's gap, if it still wants one. Arguments: job.
-- Bound: one job.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include pipeline/lib/gaps.lua
-- @include pipeline/lib/jobs.lua

local job = args.job
if not wants_filling(job.view) then return end
job.fills_gap = true
add_job(job)
call('HSET', key('gap', job.view), 'job', job.id, 'asked_at', now)
