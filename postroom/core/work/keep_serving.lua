-- Notes that a producer serves, while any claim has a lease. Arguments: after_failure. Result: the time until it should again.
-- Bound: two keys.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include work/lib/leases.lua

if call('EXISTS', key('renewed')) == 1 then note_serving(args.after_failure) end
return BEAT_MS
