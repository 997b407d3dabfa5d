-- Takes a failed task off the caller's list of those to settle. That is bookkeeping: nobody else's list changes.
-- Arguments: id, within_ms (how long a failure is listed for).
-- Bound: one task, and up to 100 earlier ones that are too old to be listed.
--
-- @include agents/lib/caller.lua
-- @include cold/lib/loans.lua
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/times.lua
-- @include mailbox/lib/access.lua
-- @include mailbox/lib/messages.lua

local seq, dismissed = readable_seq(scope_of(caller), args.id), key('dismissed', caller.name)
local state = message_fields(seq, 'task')
if (state ~= 'failed' and state ~= 'rejected' and state ~= 'expired') or last_move_name(seq) == 'imported' then
  refuse(409, 'not_failed', 'Only a task that has failed, been rejected or expired can be dismissed.')
end
local old = call('ZRANGEBYSCORE', dismissed, 0, last_seq_by(began - args.within_ms), 'LIMIT', 0, 100)
call('ZADD', dismissed, last_move_of(seq), seq)
if #old > 0 then call('ZREM', dismissed, unpack(old)) end
return nil
