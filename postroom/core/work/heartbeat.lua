-- Renews the lease of the caller's claim. Arguments: id, attempt. Result: the task.
-- Bound: one task, and none of its deliveries.
--
-- @include agents/lib/caller.lua
-- @include agents/lib/presence.lua
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include mailbox/lib/access.lua
-- @include mailbox/lib/messages.lua
-- @include work/lib/describe.lua
-- @include work/lib/refusals.lua

local scope, task = scope_of(caller), {}
local seq = readable_seq(scope, args.id)
task.kind, task.task, task.assignee, task.attempts, task.expires_at =
  message_fields(seq, 'kind', 'task', 'assignee', 'attempts', 'expires_at')
refuse_unless_open(task)
refuse_unless_held(task, caller.name, args.attempt)
call('ZADD', key('renewed'), 'XX', now, seq)
present_only(caller)
return describe_task(seq, scope)
