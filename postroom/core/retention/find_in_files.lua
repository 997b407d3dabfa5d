-- Whether Redis's files may still hold text that retention has erased. Result: the seq of the last such purge, or 0.
-- Bound: one field.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua

return tonumber(call('HGET', key('retention'), 'in_files')) or 0
