-- What each move of a task does. The script that calls one checks who may make it. `task` is a message_state.
--
-- @include agents/lib/agents.lua
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include mailbox/lib/deliveries.lua
-- @include mailbox/lib/notices.lua
-- @include mailbox/lib/recipients.lua

local EXPIRED = 'This task has expired. Ask its sender for a new one.'

-- While a task is open, a recipient whose delivery is finished has declined it.
local function declined(d)
  return d.state == 'done' or d.state == 'abandoned'
end

local function open_recipients(message, only_if_read)
  local names = {}
  for _, agent in ipairs(message.recipients) do
    local d = message.deliveries[agent]
    if is_open(d) and not (only_if_read and d.state == 'unread') then names[#names + 1] = agent end
  end
  return names
end

-- Commits a move, its changes to the deliveries and its notice, as one event. `move` has by, name, state and
-- decide (as for changes_of). It may have assignee, to, note, quiet, and event (further parts of that event).
local function commit_move(task, move)
  local event = move.event or { type = 'moved' }
  event.by, event.deliveries = move.by, changes_of(task, move.decide)
  event.task = { seq = task.seq, state = move.state, assignee = move.assignee, move = move.name }
  commit_with_notice(event, task.seq, {
    to = move.to or { task.from }, state = move.state, note = move.note, quiet = move.quiet,
    subject = 'Task ' .. move.name .. (move.name == move.state and '' or ': now ' .. move.state),
    text = 'The task is now ' .. move.state .. '.',
  })
end

-- How a delivery stands once its task is free again. If an earlier session received it, it comes back as stale.
local function reopened(task, agent, d)
  if is_open(d) or declined(d) or d.state == 'quarantined' then return nil end
  local unread = d.state == 'unread'
  local disabled, old_through = unpack(call('HMGET', key('agent', agent), 'disabled', unread and 'old_through' or 'session_seq'))
  if disabled == '1' then return { state = 'abandoned' } end
  -- Only an import has a date of its own.
  local old = task.sent_at or task.seq <= (tonumber(old_through) or 0)
  return { standing = old and 'stale' or unread and 'new' or 'pending' }
end

local function claim_task(task, by, note)
  commit_move(task, {
    by = by, name = 'claimed', state = 'working', assignee = by, note = note, quiet = true,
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

local function release_task(task, by, note)
  commit_move(task, {
    by = by, name = 'released', state = 'submitted', note = note,
    decide = function(agent, d) return agent == by and TAKEN_UP or reopened(task, agent, d) end,
  })
end

-- Declines a task for one recipient, releasing it first if that is its assignee. `as` is done or abandoned.
local function decline_task(task, by, as, note)
  local wanted = false
  for agent, d in pairs(task.deliveries) do
    wanted = wanted or (agent ~= by and not declined(d) and not load_agent(agent).disabled)
  end
  commit_move(task, {
    by = by, name = as == 'done' and 'declined' or as, state = wanted and 'submitted' or 'rejected', note = note,
    decide = function(agent, d)
      if agent == by then return { state = as, standing = 'history' } end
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

-- Takes a task's fields `task` and `expires_at`.
local function overdue(state, expires_at)
  return OPEN_TASK[state] and expires_at and tonumber(expires_at) <= now
end
