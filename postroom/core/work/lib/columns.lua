-- Where a task stands on the board.
--
-- @include mailbox/lib/messages.lua
-- @include mailbox/lib/recipients.lua
-- @include work/lib/moves.lua
-- @include work/lib/ready.lua

local function column_of(seq)
  local state, scheduled, blocked = message_fields(seq, 'task', 'scheduled', 'blocked')
  if state == 'completed' then return state end
  if state == 'working' or state == 'input_required' then return 'held' end
  if state ~= 'submitted' then return 'failed' end
  if scheduled or blocked then return scheduled and 'scheduled' or 'blocked' end
  local task, anyone = message_state(seq), false
  for _, d in pairs(task.deliveries) do
    if may_claim(d) then return 'ready' end
    anyone = anyone or not out_of_task(d)
  end
  -- One that waits for a new member of its group has not gone stale for anyone.
  return task.queues and not anyone and 'ready' or 'stale'
end
