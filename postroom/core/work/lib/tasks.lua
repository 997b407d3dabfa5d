-- What each move of a task does. The script that calls one checks who may make it. `task` is a message_state.
--
-- @include agents/lib/agents.lua
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/tables.lua
-- @include mailbox/lib/deliveries.lua
-- @include mailbox/lib/offers.lua
-- @include mailbox/lib/recipients.lua
-- @include reservations/lib/freeing.lua
-- @include work/lib/dependencies.lua
-- @include work/lib/moves.lua
-- @include work/lib/queues.lua

local EXPIRED = 'This task has expired. Ask its sender for a new one.'

local function open_recipients(message, only_if_read)
  local names = {}
  for _, agent in ipairs(message.recipients) do
    local d = message.deliveries[agent]
    if is_open(d) and not (only_if_read and d.state == 'unread') then names[#names + 1] = agent end
  end
  return names
end

-- Records a move, and does what follows from it.
local function commit_move(task, move)
  record_move(task, move)
  local waited_for = not OPEN_TASK[move.state] and call('EXISTS', key('dependents', task.seq)) == 1
  if waited_for and work < STEP then settle_dependents(task.seq) end
  free_task_reservations(task.seq, task.task, move.state)
  if task.queues and move.state == 'submitted' and move.name ~= 'handed_over' then
    offer_to_newcomers(task.seq, move.by, newcomers(task))
  end
end

-- How a task's delivery ends for a disabled agent. One from a queue is withdrawn, so that enabling can offer it again.
local function given_up(task)
  return { state = 'abandoned', standing = task.queues and 'withdrawn' or 'history' }
end

-- The change for a holder who gives a task back after it has left the task's groups, or nil for any other agent.
local function after_leaving(task, agent)
  return task.queues and agent == task.assignee and has_left(task.seq, agent) and { standing = 'withdrawn' } or nil
end

-- How a delivery stands once its task is free again. If an earlier session received it, it comes back as stale.
local function reopened(task, agent, d)
  if is_open(d) or out_of_task(d) or d.state == 'quarantined' then return nil end
  local unread = d.state == 'unread'
  local disabled, old_through = unpack(call('HMGET', key('agent', agent), 'disabled', unread and 'old_through' or 'session_seq'))
  if disabled == '1' then return given_up(task) end
  -- Only an import has a date of its own.
  local old = (task.sent_at and not task.offered) or tonumber(task.offered or task.seq) <= (tonumber(old_through) or 0)
  return { standing = old and 'stale' or not unread and 'pending' or task.offered and 'late' or 'new' }
end

local function claim_task(task, by, note, asked_ms, heartbeats)
  local own_ms = tonumber(task.lease_ms)
  local lease_ms = own_ms and asked_ms and math.min(own_ms, asked_ms) or own_ms or asked_ms
  commit_move(task, {
    by = by, name = 'claimed', state = 'working', assignee = by, note = note, quiet = true,
    part = { lease_ms = lease_ms, heartbeats = lease_ms and heartbeats or nil },
    decide = function(agent) return agent == by and TAKEN_UP or CLOSED end,
  })
end

-- Moves a task between working and input_required.
local function continue_task(task, by, state, note)
  commit_move(task, {
    by = by, name = state == 'working' and 'continued' or state, state = state, assignee = task.assignee, note = note,
    to = { task.from, task.assignee },
    decide = function(agent) return agent == by and by == task.assignee and TAKEN_UP or nil end,
  })
end

local function finish_task(task, by, state, note)
  commit_move(task, {
    by = by, name = state, state = state, assignee = by, note = note,
    decide = function(agent) return agent == by and { state = 'done', standing = 'history' } or CLOSED end,
  })
end

-- Frees a claimed task, and makes it new to all who still want it. `move` is as for record_move, less state and decide.
-- `leaving` is a holder who abandons it.
local function offer_again(task, move, leaving)
  local names, gone = {}, {}
  for _, agent in ipairs(task.recipients) do
    local d = task.deliveries[agent]
    if agent == leaving or not (out_of_task(d) or d.state == 'quarantined') then
      gone[agent] = call('HGET', key('agent', agent), 'disabled') == '1' and given_up(task)
        or agent == leaving and { state = 'abandoned', standing = 'history' } or nil
    end
    gone[agent] = gone[agent] or after_leaving(task, agent)
    if not (gone[agent] or out_of_task(d) or d.state == 'quarantined') then names[#names + 1] = agent end
  end
  move.state = 'submitted'
  move.decide = next(gone) and function(agent) return gone[agent] end
  commit_move(task, move)
  offer(task.seq, move.by, names)
end

local function release_task(task, by, note)
  -- Who takes a lease wants the work done, by whichever worker is there.
  if task.claim_ms then return offer_again(task, { by = by, name = 'released', note = note }) end
  commit_move(task, {
    by = by, name = 'released', state = 'submitted', note = note,
    decide = function(agent, d) return after_leaving(task, agent) or agent == by and TAKEN_UP or reopened(task, agent, d) end,
  })
end

-- Declines a task for one recipient, releasing it first if that is its assignee. `as` is done or abandoned.
local function decline_task(task, by, as, note)
  -- A queue outlasts a member who is disabled, as when one worker is replaced by another.
  local disabled = task.queues and load_agent(by).disabled
  local wanted = disabled or (task.queues and #newcomers(task) > 0)
  for agent, d in pairs(task.deliveries) do
    wanted = wanted or (agent ~= by and not out_of_task(d) and not load_agent(agent).disabled)
  end
  if wanted and task.claim_ms and by == task.assignee then return offer_again(task, { by = by, name = as, note = note }, by) end
  commit_move(task, {
    by = by, name = as == 'done' and 'declined' or as, state = wanted and 'submitted' or 'rejected', note = note,
    decide = function(agent, d)
      if agent == by then return disabled and given_up(task) or { state = as, standing = 'history' } end
      if not wanted then return CLOSED end
      return reopened(task, agent, d)
    end,
  })
end

-- Ends a task from outside, as canceled or expired.
local function end_task(task, move)
  move.name, move.assignee, move.decide = move.state, task.assignee, function() return CLOSED end
  commit_move(task, move)
end

-- Whom to tell that work is called off. Those who have not read a blocked task were never woken for it.
local function concerned(message)
  return append({ message.from }, message.assignee and { message.assignee } or open_recipients(message, message.blocked))
end

-- Takes a task's fields `task` and `expires_at`.
local function overdue(state, expires_at)
  return OPEN_TASK[state] and expires_at and tonumber(expires_at) <= now
end
