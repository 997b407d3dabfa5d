-- Moves a task. Arguments: id, state, sends_per_minute; optional expected. Text: the note. Result: the task.
-- Bound: one task's deliveries, its notice, and its last 200 moves.
--
-- @include agents/lib/caller.lua
-- @include journal/lib/base.lua
-- @include journal/lib/room.lua
-- @include journal/lib/spare_room.lua
-- @include mailbox/lib/access.lua
-- @include mailbox/lib/deliveries.lua
-- @include mailbox/lib/messages.lua
-- @include mailbox/lib/rate.lua
-- @include mailbox/lib/recipients.lua
-- @include work/lib/history.lua
-- @include work/lib/tasks.lua

local LONG_NOTE_BYTES = 4096
local me, target, note = caller, args.state, ARGV[4]
local seq = readable_seq(scope_of(me), args.id)
local task, by = message_state(seq), me.name
local state, d = task.task, task.deliveries[me.name]

local function conflict(code, detail)
  refuse(409, code, detail, { task = { state = state, assignee = task.assignee or cjson.null } })
end

local function only(allowed, who)
  if not allowed then refuse(403, 'not_your_move', 'Only ' .. who .. ' can move this task to ' .. target .. '.') end
end

if not state then conflict('not_a_task', 'This message is a ' .. task.kind .. ', not a task. Mark it, or reply.') end
if state == 'expired' or overdue(state, task.expires_at) then
  state = 'expired'
  conflict('task_expired', EXPIRED)
end
if args.expected and args.expected ~= state then
  conflict('unexpected_state', 'This task is ' .. state .. ', not ' .. args.expected .. '. Look at it again.')
end
if not OPEN_TASK[state] then conflict('task_closed', 'This task has ended as ' .. state .. '. Nothing more can be done.') end
refuse_if_stale(d)
if #note > LONG_NOTE_BYTES then check_room(#note) end

-- For a move that a loop could repeat.
local function check_limits(deliveries)
  check_rate(by, 'moves')
  check_spare_room(#note + DELIVERY_BYTES * deliveries)
end

-- For a move that ends the task, declines it or gives it back. It always goes through with a short note.
local function check_note()
  if #note > SHORT_NOTE_BYTES then check_spare_room(#note) end
end

if target == 'canceled' then
  only(by == task.from, 'its sender')
  check_note()
  end_task(task, { by = by, state = target, note = note, to = task.assignee and { task.assignee } or open_recipients(task) })
elseif target == 'expired' then
  only(false, 'the clock')
elseif state == 'submitted' then
  only(d, 'a recipient')
  if target == 'working' then
    check_limits(2 * #task.recipients) -- A release would change each of them again.
    claim_task(task, by, note)
  elseif target ~= 'rejected' then
    conflict('invalid_move', 'Nobody has claimed this task. Move it to working first.')
  elseif declined(d) then
    conflict('invalid_move', 'You have already declined this task.')
  else
    check_note()
    decline_task(task, by, 'done', note)
  end
elseif by ~= task.assignee and not (by == task.from and state == 'input_required' and target == 'working') then
  if d then conflict('already_claimed', task.assignee .. ' has claimed this task. Leave it to them.') end
  only(false, 'its assignee')
elseif target == 'completed' or target == 'failed' then
  check_note()
  finish_task(task, by, target, note)
elseif target == 'submitted' then
  check_note()
  release_task(task, by, note)
elseif target == state then
  conflict('invalid_move', 'This task is already ' .. state .. ', and it is yours.')
elseif target == 'rejected' then
  conflict('invalid_move', 'You have claimed this task. Move it to failed, or to submitted to release it.')
else
  check_limits(1)
  continue_task(task, by, target, note)
end
count_send(by)

local moved_to, assignee = message_fields(seq, 'task', 'assignee')
return { state = moved_to, assignee = assignee or nil, history = task_history(seq) }
