-- Moves a task, or closes a question. Arguments: id, state, sends_per_minute, invite_only; optional expected, to, lease_ms,
-- attempt. Text: the note. Result: the task.
-- Bound: one task's deliveries, its notices and its last 200 moves, and a STEP of its dependents.
--
-- @include agents/lib/caller.lua
-- @include journal/lib/base.lua
-- @include journal/lib/room.lua
-- @include journal/lib/spare_room.lua
-- @include mailbox/lib/access.lua
-- @include mailbox/lib/addresses.lua
-- @include mailbox/lib/deliveries.lua
-- @include mailbox/lib/rate.lua
-- @include mailbox/lib/recipients.lua
-- @include work/lib/describe.lua
-- @include work/lib/moves.lua
-- @include work/lib/refusals.lua
-- @include work/lib/settling.lua
-- @include work/lib/tasks.lua

local LONG_NOTE_BYTES = 4096
local target, note, scope = args.state, ARGV[4], scope_or_all(caller)
local seq = readable_seq(scope, args.id)
local task, by = message_state(seq), scope.agent
local state, d = task.task, task.deliveries[by]
local in_charge, move = scope.everything or by == task.from, { by = by, note = note, operator = not caller }

local function conflict(code, detail)
  refuse_move(task, code, detail)
end

local function only(allowed, who)
  if not allowed then refuse(403, 'not_your_move', 'Only ' .. who .. ' can move this task to ' .. target .. '.') end
end

-- For a move that a loop could repeat.
local function check_limits(deliveries)
  if #note > LONG_NOTE_BYTES then check_room(#note) end
  check_rate(by, 'moves')
  check_spare_room(#note + DELIVERY_BYTES * deliveries)
end

-- For a move that ends the task, declines it or gives it back. It always goes through with a short note.
local function check_note()
  if #note > LONG_NOTE_BYTES then check_room(#note) end
  if #note > SHORT_NOTE_BYTES then check_spare_room(#note) end
end

-- A move to `submitted` by one who is in charge of the task.
local function resubmit()
  if task.scheduled then conflict('invalid_move', 'This task has not been delivered yet. Cancel it, and send another.') end
  if args.to then
    local to, _, found = addressees(task.from, stored_names(args.to), nil, args.invite_only and not scope.everything)
    found = found or { recipients = to }
    check_limits(#task.recipients + 5 * #found.recipients)
    return hand_over(task, move, to, found)
  end
  check_note()
  if task.blocked then start_anyway(task, move) else take_back(task, move) end
end

local function move_unclaimed()
  only(d, 'a recipient')
  if task['lost:' .. by] and (d.standing == 'withdrawn' or (target ~= 'working' and target ~= 'rejected')) then
    refuse_lost(task)
  elseif d.standing == 'withdrawn' then
    conflict('handed_over', 'This task has been handed to others, or you have left its group. Leave it to them.')
  elseif target == 'working' then
    if task.blocked then conflict('blocked', 'This task waits for others. You will be woken when it can start.') end
    check_limits(2 * #task.recipients) -- A release would change each of them again.
    claim_task(task, by, note, args.lease_ms)
  elseif target ~= 'rejected' then
    conflict('invalid_move', 'Nobody has claimed this task. Move it to working first.')
  elseif declined(d) then
    conflict('invalid_move', 'You have already declined this task.')
  else
    check_note()
    decline_task(task, by, 'done', note)
  end
end

local function move_claimed()
  if by ~= task.assignee and not (by == task.from and state == 'input_required' and target == 'working') then
    if task['lost:' .. by] and target ~= 'working' then refuse_lost(task) end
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
  elseif args.lease_ms then
    conflict('invalid_move', 'This task is claimed already, and only a claim takes `lease_seconds`. Leave that out.')
  else
    check_limits(1)
    continue_task(task, by, target, note)
  end
end

if task.kind == 'question' and target == 'canceled' and scope.everything then
  if not unanswered(task) then conflict('task_closed', 'This question is open no longer. Nothing more can be done.') end
  check_note()
  close_question(task, move)
  count_send(by)
  return { state = target, history = {} }
end

refuse_unless_open(task, args.expected)
if args.attempt then refuse_unless_held(task, by, args.attempt) end
local resubmits = target == 'submitted' and in_charge
  and (args.to or task.blocked or task.scheduled or (task.assignee and by ~= task.assignee))
-- Staleness guards a recipient against an old request. It does not stop one who settles the task, or names its claim.
if not (resubmits or args.attempt or (target == 'canceled' and scope.everything)) then refuse_if_stale(d) end

if resubmits then
  resubmit()
elseif args.to then
  refuse(403, 'not_your_move', 'Only its sender, an overseer or the operator can hand this task to others.')
elseif target == 'canceled' then
  only(in_charge, 'its sender, an overseer or the operator')
  check_note()
  move.state, move.to = target, concerned(task)
  end_task(task, move)
elseif target == 'expired' then
  only(false, 'the clock')
elseif state == 'submitted' then
  move_unclaimed()
else
  move_claimed()
end
count_send(by)

local moved = describe_task(seq, scope, true)
moved.history = task_history(seq, scope)
return moved
