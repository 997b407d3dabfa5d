-- Closes the gap that a job has taken on. Arguments: view, job (its id).
-- Bound: constant.
--
-- @include journal/lib/base.lua
-- @include pipeline/lib/gaps.lua

close_gap(args.view, args.job)
