-- Reads the caller's permissions.
-- Bound: four sets of names, each no longer than the roster.
--
-- @include agents/lib/caller.lua
-- @include agents/lib/render.lua

return permissions_of(caller.name)
