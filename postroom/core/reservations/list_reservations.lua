-- The reservations after a seq that may share a path with a stem. Arguments: stem, after; optional project.
-- Result: found, and `paused`, the seq to go on after, if there may be more.
-- Bound: a STEP of work.
--
-- @include agents/lib/names.lua
-- @include journal/lib/base.lua
-- @include reservations/lib/reading.lua

local found = {}
local last, paused = scan_reservations('reservations', listed_project(args.project), args.after, args.stem, function(one)
  found[#found + 1] = describe_reservation(one, { whole = true })
end)
return { found = found, paused = paused and last or nil }
