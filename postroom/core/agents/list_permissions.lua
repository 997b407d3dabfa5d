-- Reads the caller's permissions.
--
-- @include agents/lib/caller.lua
-- @include agents/lib/grants.lua

return permissions_of(caller.name)
