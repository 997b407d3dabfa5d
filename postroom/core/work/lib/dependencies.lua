-- What a task's end does to the tasks that wait for it, and what their recipients are told when they start.
--
-- @include agents/lib/agents.lua
-- @include journal/lib/base.lua
-- @include journal/lib/commit.lua
-- @include journal/lib/events.lua
-- @include journal/lib/keys.lua
-- @include mailbox/lib/access.lua
-- @include mailbox/lib/messages.lua
-- @include mailbox/lib/notices.lua
-- @include mailbox/lib/offers.lua
-- @include mailbox/lib/recipients.lua
-- @include work/lib/describe.lua
-- @include work/lib/moves.lua

-- The seqs of a task's prerequisites.
local function needs_of(seq)
  local seqs = {}
  for needed in (message_fields(seq, 'needs') or ''):gmatch('%d+') do seqs[#seqs + 1] = tonumber(needed) end
  return seqs
end

local function all_completed(seqs)
  -- The last is the most likely to be open.
  for i = #seqs, 1, -1 do
    work = work + 1 / 4
    if message_fields(seqs[i], 'task') ~= 'completed' then return false end
  end
  return true
end

local function sender_scope(seq)
  local scope = scope_of(load_agent((message_fields(seq, 'from'))))
  work = work + 1 + #scope.inboxes / 16
  return scope
end

-- Gives these agents the results of a task's prerequisites, if it has any and waits for them no longer.
-- It passes on only what the task's sender may read.
local function tell_of_results(seq, names)
  local needs, blocked = message_fields(seq, 'needs', 'blocked')
  if blocked or not needs or #names == 0 then return end
  local m, scope, results, bytes = event_at(seq).message, sender_scope(seq), {}, 0
  for i, needed in ipairs(m.needs) do
    local state, sender = message_fields(needed, 'task', 'from')
    if may_read(scope, needed) and has_arrived(needed) then
      -- The result of the sender's own task goes on even if its notice passed the sender by, as when that was disabled.
      local result = FINISHED[state] and result_notice_of(needed, sender == m.from and { everything = true } or scope) or nil
      results[#results + 1] = { id = m.depends_on[i], seq = needed, state = state, result = result }
      bytes = bytes + (result and text_size(result) or 0)
    end
  end
  work = work + #m.needs
  commit_with_notice({ type = 'told', by = SYSTEM }, seq, {
    to = names, state = 'ready', quiet = not m.wake, results = results, results_size = bytes,
    subject = 'Task ready', text = 'The task can start. It waited for:',
  })
end

-- Tells a task's sender that these of its prerequisites have ended without being completed.
local function tell_of_dead_end(seq, ended)
  local scope, named = sender_scope(seq), {}
  for i, needed in ipairs(ended) do
    named[i] = may_read(scope, needed) and 'Its prerequisite ' .. event_at(needed).message.id .. ' (#' .. needed ..
      ') has ended as ' .. message_fields(needed, 'task') .. '.' or 'One of its prerequisites will not be completed.'
  end
  commit_with_notice({ type = 'told', by = SYSTEM }, seq, {
    to = { scope.agent }, state = 'blocked', subject = 'Task blocked',
    text = table.concat(named, ' ') .. ' The task stays blocked. Cancel it, or ' ..
      (message_fields(seq, 'scheduled') and 'once it is due, ' or '') .. 'move it to submitted to start it anyway.',
  })
end

-- Ends a task's wait. `move` is as for record_move, less its state.
local function unblock_task(task, move)
  local told, offered = {}, {}
  for _, agent in ipairs(task.recipients) do
    local d = task.deliveries[agent]
    if not out_of_task(d) then told[#told + 1] = agent end
    if d.standing == 'blocked' then offered[#offered + 1] = agent end
  end
  move.state = 'submitted'
  record_move(task, move)
  tell_of_results(task.seq, told)
  offer(task.seq, move.by, offered)
end

-- Unblocks the dependents of a task that has ended, or tells their senders. It stops at a STEP of work, and the task's
-- `dependents` deadline brings it back for the rest. Those sent since its end have been dealt with already.
local function settle_dependents(seq)
  local state, through = message_fields(seq, 'task', 'settled')
  local waiting = call('ZRANGEBYSCORE', key('dependents', seq), (through or 0) + 1, last_move_of(seq), 'LIMIT', 0, STEP + 1)
  local settled = { seq = seq }
  for i, dependent in ipairs(waiting) do
    dependent, work = tonumber(dependent), work + 1
    if message_fields(dependent, 'blocked') then
      if state ~= 'completed' then
        tell_of_dead_end(dependent, { seq })
      elseif all_completed(needs_of(dependent)) then
        unblock_task(message_state(dependent), { by = SYSTEM, name = 'unblocked', to = {} })
      end
    end
    if work >= STEP and waiting[i + 1] then
      settled.through = dependent
      break
    end
  end
  commit({ type = 'settled', by = SYSTEM, settled = settled })
end
