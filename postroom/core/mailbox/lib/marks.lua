-- What each mark does to one of the caller's deliveries.
--
-- @include cold/lib/holding.lua
-- @include cold/lib/loans.lua
-- @include journal/lib/base.lua
-- @include journal/lib/commit.lua
-- @include journal/lib/spare_room.lua
-- @include mailbox/lib/deliveries.lua
-- @include mailbox/lib/freshness.lua
-- @include mailbox/lib/messages.lua
-- @include mailbox/lib/notices.lua
-- @include mailbox/lib/recipients.lua
-- @include work/lib/tasks.lua

-- Whether work is still this agent's to do: it is open, or was set aside and has not ended or gone to another.
local function outstanding(seq, agent, d)
  if d.state ~= 'quarantined' then return is_open(d) end
  local retracted, closed, task, assignee = message_fields(seq, 'retracted', 'closed_by', 'task', 'assignee')
  if retracted or closed or d.standing == 'withdrawn' then return false end
  return not task or (OPEN_TASK[task] and (not assignee or assignee == agent))
end

-- Quarantines or abandons open work, and tells its sender.
local function set_aside(seq, agent, d, as)
  if as == 'abandoned' and d.kind == 'task' then return decline_task(message_state(seq), agent, as) end
  local event = { type = 'marked', by = agent, deliveries = { change(seq, agent, d, { state = as, standing = 'history' }) } }
  commit_with_notice(event, seq, {
    to = { (message_fields(seq, 'from')) }, state = as, subject = (d.kind == 'task' and 'Task ' or 'Question ') .. as,
    text = agent .. ' has ' .. as .. ' this ' .. d.kind ..
      (as == 'abandoned' and ', and will not answer it.' or ': it is set aside, and may be resumed later.'),
  })
end

-- The fields that the mark `as` changes in a delivery. A mark that tells the sender needs an event of its own, so
-- it is committed here, and the result is nil.
local function decide_mark(seq, agent, d, as)
  if as == 'archived' or as == 'unarchived' then return { archived = as == 'archived' } end
  if as == 'read' then
    return { state = at_least_read(d), standing = WORK[d.kind] and shown_standing(d) == 'new' and 'pending' or nil }
  end
  if as == d.state then return {} end
  local undone = outstanding(seq, agent, d)
  if as == 'done' then
    if d.kind == 'task' and undone then
      local claimed = message_fields(seq, 'assignee')
      refuse(409, 'task_open', 'An open task ends by a move, so that its sender hears of it. Move it to ' ..
        (claimed and 'completed or failed.' or 'working and then completed, or to rejected.'))
    end
    return { state = 'done', standing = 'history' }
  end
  if not undone then
    refuse(409, 'not_open_work', 'Only a question or task that is still yours to do can be ' .. as ..
      '. Mark this one read, done or archived.')
  end
  if d.kind == 'task' and overdue(message_fields(seq, 'task', 'expires_at')) then refuse(409, 'task_expired', EXPIRED) end
  if as == 'resumed' then return message_fields(seq, 'blocked') and { state = 'read', standing = 'blocked' } or TAKEN_UP end
  set_aside(seq, agent, d, as)
end

-- Marks the first of these deliveries, and as many more as fit in the step. Those that need no notice share one event.
-- Gives each refusal by seq, how many changed, and how many it dealt with.
local function mark_some(agent, seqs, as)
  local changes, problems, told, taken, returning = {}, {}, 0, 0, 0
  -- Only these two marks commit as they go. Only the others can change old mail.
  if as == 'quarantined' or as == 'abandoned' then borrow_all(seqs, STATE) else expect(seqs, STATE) end
  for _, seq in ipairs(seqs) do
    if taken > 0 and work + taken + returning >= STEP then break end
    local d = delivery(seq, agent)
    local ok, outcome = pcall(decide_mark, seq, agent, d, as)
    if not ok then
      problems[seq] = type(outcome) == 'table' and outcome.problem or error(outcome)
    elseif not outcome then
      told = told + 1
    elseif differs(d, change(seq, agent, d, outcome)) then
      changes[#changes + 1], returning = change(seq, agent, d, outcome), returning + cost_of_return(seq)
    end
    taken = taken + 1
  end
  check_room_to_return(changes)
  if #changes > 0 then commit({ type = 'marked', by = agent, deliveries = changes }) end
  return problems, told + #changes, taken
end
