-- Begins a restore, or takes up one that was cut off. Until it is finished, the journal refuses every other script.
-- Arguments: restoring (the export's checksum), any_format.
-- Bound: one write.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua

if head > 0 and meta.restoring ~= args.restoring then
  refuse(409, 'journal_not_empty', 'This journal already holds ' .. head .. ' events. Restore into a new home, or an empty Redis.')
end
call('HSET', key('meta'), 'restoring', args.restoring)
