-- Adds to a counter. Arguments: name, by.
-- Bound: constant.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua

call('HINCRBY', key('counters'), args.name, args.by)
