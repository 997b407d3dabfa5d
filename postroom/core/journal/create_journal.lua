-- Starts a journal in a Redis that has none. Arguments: id.
-- Bound: one key.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua

if call('EXISTS', key('journal')) == 1 then
  refuse(503, 'misconfigured', 'This Redis holds events but not the id of their journal. Restore an export.')
end
call('HSET', key('meta'), 'id', args.id, 'format', FORMAT, 'seq', 0)
