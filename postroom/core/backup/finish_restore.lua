-- Ends a restore. Arguments: restoring (the export's checksum); job, a backfill of the index.
-- Bound: no message or delivery. It remakes two consumer groups, which hold a few leased batches at most, and adds a job.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include pipeline/lib/jobs.lua
-- @include pipeline/lib/leases.lua

-- These two stages skip the restored events: old mail must wake nobody, and new mail must not wait for it to be
-- embedded.
for _, stage in ipairs({ 'wake', 'index' }) do
  if group_of(stage) then call('XGROUP', 'DESTROY', key('journal'), stage) end
  call('XGROUP', 'CREATE', key('journal'), stage, head, 'MKSTREAM')
end
add_job(args.job)
call('HDEL', key('meta'), 'restoring')
