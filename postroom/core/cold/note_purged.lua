-- Notes that the database no longer holds these texts. Arguments: seqs.
-- Bound: 500 seqs.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua

call('ZREM', key('purging'), unpack(args.seqs))
