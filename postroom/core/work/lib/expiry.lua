-- What a task's `expire` deadline does. See pipeline/run_deadlines.lua.
--
-- @include journal/lib/base.lua
-- @include mailbox/lib/recipients.lua
-- @include work/lib/tasks.lua

local function expire_task(seq)
  local task = message_state(seq)
  end_task(task, { by = SYSTEM, state = 'expired', to = { task.from, task.assignee } })
end
