-- Ends the lease on a timer that has run, if the caller still holds it. Arguments: queue, name, lease.
-- Bound: constant.
--
-- @include journal/lib/base.lua
-- @include pipeline/lib/timer_leases.lua

if holds_timer(args.queue, args.name, args.lease) then end_timer_lease(args.queue, args.name) end
