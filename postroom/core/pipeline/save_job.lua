-- Saves a job's step, unless another worker has saved that step already.
-- Arguments: id, step (as it was read); view, if the job goes on with that one, after wait_ms.
-- Texts: the job's JSON, and the same without its receipt. Result: whether it was saved.
-- Bound: one job, whose receipt lists at most 3,000 findings.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include pipeline/lib/import_backfill.lua
-- @include pipeline/lib/jobs.lua
-- @include pipeline/lib/timers.lua

if (tonumber(call('HGET', key('job', args.id), 'step')) or 0) ~= args.step then return false end
call('HSET', key('job', args.id), 'job', ARGV[4], 'summary', ARGV[5], 'step', args.step + 1)
if args.view then
  set_timer(queue_of(args.view), 'job:' .. args.id, now + args.wait_ms)
else
  call('SREM', key('jobs', 'running'), args.id)
  start_next_job(args.id)
end
return true
