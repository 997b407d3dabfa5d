-- Records that Redis has rewritten its files since a purge. Arguments: seq, from find_in_files.lua.
-- Bound: one field.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua

if tonumber(call('HGET', key('retention'), 'in_files')) == args.seq then call('HDEL', key('retention'), 'in_files') end
