-- Where an age falls in the journal. Arguments: age_ms.
-- Result: before, the time; cuts, for `at_or_before`; last, the seq after which no event is that old.
-- Bound: a binary search in each of a few runs of events.
--
-- @include cold/lib/loans.lua
-- @include journal/lib/base.lua
-- @include journal/lib/times.lua

local before = math.max(0, began - args.age_ms)
local cuts, last = cuts_at(before), 0
for _, run in ipairs(cuts) do
  if run.cut >= run.first then last = math.max(last, run.cut) end
end
return { before = before, cuts = cuts, last = last }
