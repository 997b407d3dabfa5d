-- For a job that is about to repair all that it walks over, from the first event or from the view's gap.
-- Arguments: view, job (its id). Result: the gap, if there is one, which the job has now taken on.
-- Bound: constant.
--
-- @include journal/lib/base.lua
-- @include pipeline/lib/gaps.lua

local gap = gap_of(args.view)
if gap then take_on_gap(args.view, args.job) end
return gap
