-- Takes a failed task off the caller's list of those to settle. That is bookkeeping: nobody else's list changes.
-- Arguments: id, within_ms (how long a failure is listed for).
-- Bound: one task, and up to 100 earlier ones that are too old to be listed.
--
-- @include agents/lib/caller.lua
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/times.lua
-- @include mailbox/lib/access.lua

local seq, dismissed = readable_seq(scope_of(caller), args.id), key('dismissed', caller.name)
local ended = call('ZSCORE', key('tasks', 'failed'), seq)
  or refuse(409, 'not_failed', 'Only a task that has failed, been rejected or expired can be dismissed.')
call('ZADD', dismissed, ended, seq)
local old = call('ZRANGEBYSCORE', dismissed, 0, last_seq_by(now - args.within_ms), 'LIMIT', 0, 100)
if #old > 0 then call('ZREM', dismissed, unpack(old)) end
return nil
