-- Reads the caller's permissions.
--
-- @include agents/lib/caller.lua
-- @include agents/lib/render.lua

return permissions_of(caller.name)
