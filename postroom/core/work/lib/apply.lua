-- Applies an event's `task` part. See journal/lib/commit.lua.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include mailbox/lib/apply.lua
-- @include mailbox/lib/deliveries.lua
-- @include pipeline/lib/deadlines.lua

local function apply_task(task, event)
  local name = key('message', task.seq)
  call('HSET', name, 'task', task.state)
  if task.assignee then call('HSET', name, 'assignee', task.assignee) else call('HDEL', name, 'assignee') end
  if not OPEN_TASK[task.state] then clear_deadline('expire', task.seq) end
  call('RPUSH', key('moves', task.seq), event.seq)
  bump_version(task.seq, event)
end
