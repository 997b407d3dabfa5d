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
  -- The history is kept here, since the event of a move may hold thousands of deliveries.
  call('RPUSH', key('moves', task.seq), table.concat({ event.seq, event.at, event.by, task.state, task.move }, ':'))
  call('LTRIM', key('moves', task.seq), -200, -1)
  bump_version(task.seq, event)
end
