-- The open work that shows other messages, among the mail after a seq. Arguments: after.
-- Result: found, each { seq, shows }; through, the last seq that it has dealt with; more.
-- Bound: a STEP.
--
-- @include journal/lib/base.lua
-- @include retention/lib/showing.lua

return showing_after(args.after)
