-- The reservations after a seq that may share a path with a stem. Arguments: stem, after.
-- Result: found, and `paused`, the seq to go on after, if there may be more.
-- Bound: a STEP of work.
--
-- @include journal/lib/base.lua
-- @include reservations/lib/reading.lua

local found = {}
local last, paused = scan_reservations('reservations', args.after, args.stem, function(one)
  found[#found + 1] = describe_reservation(one, { whole = true })
end)
return { found = found, paused = paused and last or nil }
