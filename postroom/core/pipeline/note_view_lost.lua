-- Notes that a view has lost data. Arguments: view; optional job, to mend it, and given, as view_mark told it.
-- Result: whether this call was the first to say so.

if args.given and (tonumber(call('HGET', key('views'), args.view)) or 0) < args.given then return false end
owe_everything(args.view)
if args.job then add_job(args.job) end
return true
