-- Notes that a view has lost data, so that it may lack anything until a job has shown otherwise.
-- Arguments: view; optional job, to repair it; optional written_through, as read_view_progress gave it, so that of
-- several workers that notice one loss only the first starts a job.
-- Result: whether this call was that first one.
-- Bound: one copy of the roster's names, by one command. It touches no message.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include pipeline/lib/gaps.lua
-- @include pipeline/lib/jobs.lua

if args.written_through and (tonumber(call('HGET', key('views'), args.view)) or 0) < args.written_through then return false end
call('HSET', key('lost', args.view), 'through', head)
call('HINCRBY', key('lost', args.view), 'count', 1)
if meta.cold > 0 then widen_gap(args.view, 0, meta.cold) end
if args.view == 'graph' then call('SUNIONSTORE', key('owed', 'agents'), key('agents')) end
call('HDEL', key('views'), args.view)
if args.job then add_job(args.job) end
if args.job and meta.cold > 0 then take_on_gap(args.view, args.job.id) end
return true
