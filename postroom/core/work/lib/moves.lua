-- Recording a task's move. `task` is a message_state.
--
-- @include mailbox/lib/notices.lua
-- @include mailbox/lib/recipients.lua

-- Who a history says made a move, if it was the operator. Its notice is from SYSTEM.
local BY_OPERATOR = 'operator'

-- Commits a move, its changes to the deliveries and its notice, as one event. `move` has by, name and state. It may have
-- decide (as for changes_of), operator, assignee, to, note, quiet, important, why (a sentence for the notice),
-- part (further fields of the event's `task`) and event (further parts of that event).
local function record_move(task, move)
  local event, part = move.event or { type = 'moved' }, move.part or {}
  part.seq, part.state, part.assignee, part.move = task.seq, move.state, move.assignee, move.name
  if move.operator then part.by = BY_OPERATOR end
  event.by, event.task, event.deliveries = move.by, part, move.decide and changes_of(task, move.decide)
  commit_with_notice(event, task.seq, {
    to = move.to or { task.from }, state = move.state, note = move.note, quiet = move.quiet, important = move.important,
    subject = 'Task ' .. (move.name == move.state and move.name or move.name:gsub('_', ' ') .. ': now ' .. move.state),
    text = (move.why and move.why .. ' ' or '') .. 'The task is now ' .. move.state .. '.',
  })
end

-- While a task is open, a recipient whose delivery is finished has declined it.
local function declined(d)
  return d.state == 'done' or d.state == 'abandoned'
end

-- Whether an open task is no longer for this recipient.
local function out_of_task(d)
  return declined(d) or d.standing == 'withdrawn'
end
