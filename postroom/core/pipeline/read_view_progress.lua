-- Reads what the journal knows of a view. Arguments: view; optional seq, and the sum that is expected of it; foreign,
-- if the view was found to be another journal's.
-- Result: head; written_through (the highest seq written to the view); dropping (a rebuild is about to empty it);
-- sum (the checksum of event `seq`, or empty if that is missing, damaged or old).
-- Bound: one event, and the summaries of the running jobs, which are about 100 at most.
--
-- @include journal/lib/base.lua
-- @include journal/lib/events.lua
-- @include journal/lib/keys.lua
-- @include pipeline/lib/jobs.lua

local dropping = false
for _, job in ipairs(running_jobs()) do
  dropping = dropping or (job.kind == 'rebuild' and job.views[1] == args.view and job.phase == 'start')
  dropping = dropping or (job.kind == 'rebuild' and job.views[2] == args.view and args.foreign == true)
end
local stored, sum
-- Recent mail must reach a view while the database is down.
if (args.seq or 0) > meta.cold then stored, sum = entry(args.seq) end
-- An idle worker asks about the same event again and again, and it may be a large one.
if stored and sum ~= args.sum and redis.sha1hex(stored) ~= sum then sum = nil end
local written_through = tonumber(call('HGET', key('views'), args.view)) or 0
return { head = head, written_through = written_through, dropping = dropping, sum = sum or '' }
