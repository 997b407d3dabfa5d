-- Renews the lease on a running timer. Arguments: queue, name, lease, lease_ms. Result: whether the caller holds it.
-- Bound: constant.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include pipeline/lib/timer_leases.lua
-- @include pipeline/lib/timers.lua

if not holds_timer(args.queue, args.name, args.lease) then return false end
call('ZADD', key('running', args.queue), 'XX', now + args.lease_ms, args.name)
note_clock()
return true
