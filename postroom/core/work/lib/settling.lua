-- What a task's sender, an overseer or the operator may do to work that others hold.
-- Each takes `move`, with by, note and perhaps operator, as for record_move.
--
-- @include journal/lib/tables.lua
-- @include mailbox/lib/notices.lua
-- @include mailbox/lib/offers.lua
-- @include mailbox/lib/recipients.lua
-- @include work/lib/dependencies.lua
-- @include work/lib/moves.lua
-- @include work/lib/tasks.lua

local function mover(move)
  return move.operator and 'The operator' or move.by
end

local function take_back(task, move)
  move.name, move.to, move.important = 'taken_back', { task.from, task.assignee }, true
  move.why = mover(move) .. ' has taken it back from ' .. task.assignee .. ', who should stop.'
  offer_again(task, move)
end

-- Offers a task to the addresses `to` in place of its present recipients. `found` is their `audience`.
local function hand_over(task, move, to, found)
  local names = found.recipients
  local chosen = set_of(names)
  move.name, move.state, move.to, move.important = 'handed_over', 'submitted', { task.from, task.assignee }, true
  move.part = { to = to }
  local whom = found.groups and found.groups[1] and to or names
  move.why = mover(move) .. ' has offered it to ' .. (#whom > 5 and #names .. ' agents' or table.concat(whom, ', ')) .. '.' ..
    (task.assignee and ' ' .. task.assignee .. ' has lost its claim, and should stop.' or '')
  move.decide = function(agent) return not chosen[agent] and { standing = 'withdrawn' } or nil end
  commit_move(task, move)
  tell_of_results(task.seq, names)
  offer(task.seq, move.by, names, { waking = chosen, groups = found.groups })
end

local function start_anyway(task, move)
  move.name, move.why = 'started', mover(move) .. ' has let it start without all of its prerequisites.'
  unblock_task(task, move)
end

-- Whether anyone may still answer a question.
local function unanswered(question)
  if question.closed_by or question.retracted then return false end
  for _, d in pairs(question.deliveries) do
    if d.state == 'quarantined' then return true end
  end
  return question.scheduled ~= nil or #open_recipients(question) > 0
end

local function close_question(question, move)
  local event = {
    type = 'closed', by = move.by, closed = { seq = question.seq, by = move.operator and BY_OPERATOR or move.by },
    deliveries = changes_of(question, function() return CLOSED end),
  }
  commit_with_notice(event, question.seq, {
    to = concerned(question), state = 'canceled', note = move.note, subject = 'Question closed',
    text = mover(move) .. ' has closed this question. It needs no answer.',
  })
end
