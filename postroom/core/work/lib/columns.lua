-- Where a task stands on the board.
--
-- @include cold/lib/sets.lua
-- @include journal/lib/base.lua
-- @include journal/lib/times.lua
-- @include mailbox/lib/messages.lua
-- @include mailbox/lib/recipients.lua
-- @include work/lib/moves.lua
-- @include work/lib/ready.lua

-- The seq after which a range of ended tasks has those that ended after a time.
local function ended_since(range, time)
  return last_seq_by(time, cold_part(range.key) and 0 or call('ZCOUNT', range.key, 1, meta.cold) == 0 and meta.cold or 0)
end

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
