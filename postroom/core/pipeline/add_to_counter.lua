-- Adds to a counter. Arguments: name, by.

call('HINCRBY', key('counters'), args.name, args.by)
