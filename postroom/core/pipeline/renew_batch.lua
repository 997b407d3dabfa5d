-- Keeps a running batch's lease. Arguments: stage, lease.
-- Bound: the seqs of one batch. It reads no event.
--
-- @include journal/lib/base.lua
-- @include pipeline/lib/leases.lua

hold(args.stage, args.lease, leased_seqs(args.stage, args.lease), 0)
