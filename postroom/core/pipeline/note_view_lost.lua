-- Notes that a view has lost data. Arguments: view; optional job, to repair it; optional written_through, as
-- read_view_progress gave it, so that of several workers that notice one loss only the first starts a job.
-- Result: whether this call was that first one.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include pipeline/lib/jobs.lua

if args.written_through and (tonumber(call('HGET', key('views'), args.view)) or 0) < args.written_through then return false end
owe_everything(args.view)
if args.job then add_job(args.job) end
return true
