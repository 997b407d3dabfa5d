-- A task as one reader sees it. It shows no prerequisite and no note that the reader may not read.
--
-- @include journal/lib/base.lua
-- @include journal/lib/events.lua
-- @include mailbox/lib/access.lua
-- @include mailbox/lib/messages.lua
-- @include mailbox/lib/pointed.lua

-- The states in which a task has a result.
local FINISHED = { completed = true, failed = true }
local BRIEF_BYTES = 200

-- The seq of the notice that has a finished task's result, if there is one that this scope may read.
local function result_notice_of(task, scope)
  local notice = last_notice_of(task)
  return notice and may_read(scope, notice) and notice or nil
end

-- The ids of a task's prerequisites, and of those among them that have not been completed.
local function prerequisites_shown(seq, scope)
  local m, all, unmet, hidden = event_at(seq).message, {}, {}, nil
  for i, needed in ipairs(m.needs) do
    local id = may_read(scope, needed) and m.depends_on[i] or nil
    all[#all + 1] = id
    if message_fields(needed, 'task') ~= 'completed' then
      if id then unmet[#unmet + 1] = id else hidden = 'hidden' end
    end
  end
  unmet[#unmet + 1], work = hidden, work + #m.needs / 2
  return all, unmet
end

-- `full` asks for the whole result, and `brief` for its start.
local function describe_task(seq, scope, full, brief)
  local state, assignee, attempts, claim_ms, lease_ms, offered_to, ready_notice, needs, blocked = message_fields(seq,
    'task', 'assignee', 'attempts', 'claim_ms', 'lease_ms', 'offered_to', 'ready_notice', 'needs', 'blocked')
  ready_notice = ready_notice and (message_fields(seq, 'ready:' .. scope.agent) or ready_notice)
  local task = {
    state = state, assignee = assignee or nil, attempts = tonumber(attempts), lease_ms = tonumber(claim_ms or lease_ms),
    offered_to = offered_to and cjson.decode(offered_to) or nil,
    ready_notice = ready_notice and may_read(scope, ready_notice) and tonumber(ready_notice) or nil,
  }
  if blocked or (needs and full) then
    local all, unmet = prerequisites_shown(seq, scope)
    task.depends_on, task.blocked_by = all, blocked and unmet or nil
  end
  local notice = (full or brief) and FINISHED[state] and result_notice_of(seq, scope)
  if notice then task[full and 'result' or 'result_preview'] = note_of(notice, full and text_size(notice) or BRIEF_BYTES) end
  return task
end

-- A task's moves, as a get and a move show them. The newest have first call on the room for notes.
local function task_history(seq, scope)
  local stored, moves, room = moves_of(seq), {}, REPLY_BYTES / 2
  for i = #stored, 1, -1 do
    local event_seq, untold, at, by, state, name = stored[i]:match('^(%d+)(!?):(%d+):(.*):(.*):(.*)$')
    local move = { seq = tonumber(event_seq), at = tonumber(at), by = by, state = state, move = name }
    if untold == '' and may_read(scope, move.seq) then move.note, move.note_cut = note_of(move.seq, room) end
    moves[i], room = move, room - #(move.note or '')
  end
  return moves
end
