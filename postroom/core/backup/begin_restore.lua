-- Begins or ends a restore. Between the two, the journal refuses every other script.
-- Arguments: restoring (the export's checksum); job, a backfill of the index, to end it.

if not args.job then
  if head > 0 and meta.restoring ~= args.restoring then
    refuse(409, 'journal_not_empty', 'This journal already holds ' .. head .. ' events. Restore into a new home, or an empty Redis.')
  end
  call('HSET', key('meta'), 'restoring', args.restoring)
  return nil
end

-- History wakes nobody, and new mail must not queue behind its embedding.
for _, stage in ipairs({ 'wake', 'index' }) do
  if group_of(stage) then call('XGROUP', 'DESTROY', key('journal'), stage) end
  call('XGROUP', 'CREATE', key('journal'), stage, head, 'MKSTREAM')
end
add_job(args.job)
call('HDEL', key('meta'), 'restoring')
