-- Keeps a running batch's lease. Arguments: stage, lease.

hold(args.stage, args.lease, leased_seqs(args.stage, args.lease), 0)
