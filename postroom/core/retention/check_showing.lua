-- Which of these messages are still open work, and what they show now. Arguments: seqs.
-- Result: a portion, in which each is { seq, shows }.
-- Bound: a STEP.
--
-- @include journal/lib/base.lua
-- @include retention/lib/showing.lua

local found, taken = {}, 0
while taken < #args.seqs and work < STEP do
  taken = taken + 1
  found[#found + 1] = showing(args.seqs[taken])
end
return { taken = taken, found = found }
