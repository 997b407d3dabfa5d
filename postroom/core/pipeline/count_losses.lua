-- Counts the times that a view has lost its data. Arguments: view.
-- Bound: constant.
--
-- @include journal/lib/base.lua
-- @include pipeline/lib/losses.lua

return losses_of(args.view)
