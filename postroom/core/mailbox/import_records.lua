-- Imports records from the first, and stops early rather than hold up the journal. Arguments: records, each with
-- message, state, states (by recipient), audience and inherits_subject. Texts: one for each record.
-- Result: results (status, and perhaps detail and missing_parent) for those dealt with; registered.
--
-- @include agents/lib/agents.lua
-- @include journal/lib/base.lua
-- @include journal/lib/commit.lua
-- @include journal/lib/events.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/room.lua
-- @include journal/lib/tables.lua
-- @include mailbox/lib/deliveries.lua
-- @include mailbox/lib/messages.lua
-- @include work/lib/tasks.lua

local MOST_DELIVERIES = 300
local results, registered, delivered = {}, {}, 0

local function register(names)
  for _, name in ipairs(names) do
    if name ~= '*' and not has(key('agents'), name) then
      -- It has no token until the operator gives it one.
      commit({ type = 'registered', agent = { name = name, kind = 'agent', overseer = false } })
      registered[#registered + 1] = name
    end
  end
end

local function audience(m)
  local named, recipients = set_of(m.to), {}
  for _, name in ipairs(members(key('agents'))) do
    local agent = load_agent(name)
    if named[name] or (agent.kind == 'agent' and not agent.disabled and name ~= m.from) then
      recipients[#recipients + 1] = name
    end
  end
  return recipients
end

-- Gives the event's `deliveries`, and its `task` part if the task has ended. As with a live task, it ends for every
-- recipient once one of them has done it.
local function outcome(record, seq)
  local m, changes, doer, wanted = record.message, {}, nil, false
  for i, agent in ipairs(m.recipients or m.to) do
    local d = { seq = seq, agent = agent, state = record.states[agent] or record.state }
    if m.kind == 'task' and not declined(d) and load_agent(agent).disabled then d.state = 'abandoned' end
    doer, wanted = doer or (d.state == 'done' and agent or nil), wanted or not declined(d)
    changes[i] = d
  end
  local ended = m.kind == 'task' and (doer or not wanted)
  for _, d in ipairs(changes) do
    d.standing = WORK[m.kind] and not ended and (d.state == 'unread' or d.state == 'read') and 'stale' or 'history'
  end
  if not ended then return changes, nil end
  return changes, { seq = seq, state = doer and 'completed' or 'rejected', assignee = doer, move = 'imported' }
end

-- Fills in what a reply inherits. Gives the change to its parent, if that is an imported question which it answers.
local function follow_parent(record)
  local m = record.message
  local above, d = event_at(m.parent), delivery(m.parent, m.from)
  m.thread = m.thread or above.message.thread or above.message.id
  if record.inherits_subject and (d or above.message.from == m.from) then
    m.subject_from = above.message.subject_from or m.parent
  end
  if above.type == 'imported' and d and d.kind == 'question' and d.standing == 'stale' then
    return change(m.parent, m.from, d, { state = 'done', standing = 'history' })
  end
end

local function import(record, text)
  local m = record.message
  local earlier = seq_of(m.id)
  if earlier then
    if event_at(earlier).message.fingerprint == m.fingerprint then return { status = 'duplicate' } end
    return { status = 'refused', detail = 'An earlier import has this id, with other content (' .. m.id ..
      '). Give this record another id, or keep the ids of this history apart with --source NAME.' }
  end
  check_room(#text)
  register(append(append({ m.from }, m.to), record.audience))
  if set_of(m.to)['*'] then m.recipients = audience(m) end
  if #(m.recipients or m.to) == 0 then
    return { status = 'refused', detail = 'Nobody would receive this broadcast. Name an agent in `to`.' }
  end

  local event = { type = 'imported', by = SYSTEM, message = m }
  m.sent_at, m.parent = m.sent_at or now, m.in_reply_to and seq_of(m.in_reply_to)
  event.deliveries, event.task = outcome(record, head + 1)
  local missing_parent = m.in_reply_to and not m.parent or nil
  if m.parent then append(event.deliveries, { follow_parent(record) }) else m.in_reply_to = nil end
  commit(event, text)
  delivered = delivered + #event.deliveries
  return { status = 'imported', missing_parent = missing_parent }
end

for i, record in ipairs(args.records) do
  local ok, result = pcall(import, record, ARGV[3 + i])
  if not ok then
    -- A refusal is never confirmed on disk, so after earlier records were written this call stops and reports them.
    -- The next call then meets the full journal at its first record.
    if i == 1 or type(result) ~= 'table' or not result.problem then error(result) end
    break
  end
  results[i] = result
  if delivered >= MOST_DELIVERIES then break end
end
return { results = results, registered = registered }
