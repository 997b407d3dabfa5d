-- Notes that the database holds these uploads no longer. Arguments: ids.
-- Bound: the ids that list_erasing.lua gave.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua

for _, id in ipairs(args.ids) do call('SREM', key('erasing'), id) end
