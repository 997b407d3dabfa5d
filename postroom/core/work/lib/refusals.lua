-- Why a task cannot be moved. `task` is a message_state.
--
-- @include agents/lib/names.lua
-- @include journal/lib/base.lua
-- @include mailbox/lib/deliveries.lua
-- @include work/lib/tasks.lua

local function refuse_move(task, code, detail)
  local assignee = task.assignee
  if assignee and stored_name(assignee) ~= assignee then assignee = assignee .. '@default' end
  refuse(409, code, detail, { task = { state = task.task, assignee = assignee or cjson.null } })
end

local function refuse_unless_open(task, expected)
  if not task.task then refuse_move(task, 'not_a_task', 'This message is a ' .. task.kind .. ', not a task. Mark it, or reply.') end
  if task.task == 'expired' or overdue(task.task, task.expires_at) then
    task.task = 'expired'
    refuse_move(task, 'task_expired', EXPIRED)
  end
  if expected and expected ~= task.task then
    refuse_move(task, 'unexpected_state', 'This task is ' .. task.task .. ', not ' .. expected .. '. Look at it again.')
  end
  if not OPEN_TASK[task.task] then
    refuse_move(task, 'task_closed', 'This task has ended as ' .. task.task .. '. Nothing more can be done.')
  end
end

local function refuse_lost(task)
  refuse_move(task, 'claim_lost', 'That claim is over: it lapsed, or the task was released or taken back. Stop working on it.')
end

local function refuse_unless_held(task, by, attempt)
  if by ~= task.assignee or attempt ~= tonumber(task.attempts) then refuse_lost(task) end
end
