-- The ids of some dropped uploads whose bytes the database may still hold.
-- Bound: 100 ids.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua

return call('SRANDMEMBER', key('erasing'), 100)
