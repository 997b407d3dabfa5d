-- What the journal knows of a view. Arguments: view; optional seq; foreign, if it was found to be another journal's.
-- Result: head; given (the highest seq written to it); dropping (a rebuild is about to empty it);
-- sum (that of event seq, or empty if it is missing or damaged).

local dropping = false
for _, job in ipairs(running_jobs()) do
  dropping = dropping or (job.kind == 'rebuild' and job.views[1] == args.view and job.phase == 'start')
  dropping = dropping or (job.kind == 'rebuild' and job.views[2] == args.view and args.foreign == true)
end
local stored, sum = entry(args.seq or 0)
if stored and redis.sha1hex(stored) ~= sum then sum = nil end
return { head = head, given = tonumber(call('HGET', key('views'), args.view)) or 0, dropping = dropping, sum = sum or '' }
