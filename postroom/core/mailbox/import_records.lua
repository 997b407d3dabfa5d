-- Imports records from the first, stops early rather than hold up the journal, and starts their backfill.
-- Arguments: records; job, a backfill of the index; dry_run. Texts: one for each record.
-- A record has message, state, states (by recipient), audience, inherits_subject, and perhaps former_fingerprint.
-- One that is `partial` only registers its audience, and comes again with more of it.
-- Result: results (status, and perhaps detail and missing_parent) for those dealt with; registered.
-- Bound: stops at 300 units of work (a delivery, an agent looked at, or 64 bytes of an event read), so it does those
-- and one message's recipients. imports.py gives it 50 records or 256 KiB, and 200 names of an audience, at most.
--
-- @include agents/lib/agents.lua
-- @include cold/lib/holding.lua
-- @include cold/lib/loans.lua
-- @include journal/lib/base.lua
-- @include journal/lib/commit.lua
-- @include journal/lib/events.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/room.lua
-- @include journal/lib/tables.lua
-- @include mailbox/lib/deliveries.lua
-- @include mailbox/lib/messages.lua
-- @include pipeline/lib/import_backfill.lua
-- @include work/lib/moves.lua

local MOST_UNITS, BYTES_A_UNIT = 300, 64
-- What a delivery or a new agent may take of the journal's memory, with the keys that an agent's first mail makes.
local UNIT_MEMORY = 1024
local results, registered, units, first_owed = {}, {}, 0, nil

-- A broadcast's event is as long as its audience.
local function read_event(seq)
  local stored = entry(seq)
  units = units + #stored / BYTES_A_UNIT
  return cjson.decode(stored)
end

local function needs_backfill(seq)
  first_owed = math.min(first_owed or seq, seq)
end

local function unregistered(names)
  local found, seen = {}, { ['*'] = true }
  for _, name in ipairs(names) do
    if not seen[name] and not has(key('agents'), name) then found[#found + 1] = name end
    seen[name] = true
  end
  units = units + #names
  return found
end

local function register(names)
  for _, name in ipairs(names) do
    -- It has no token until the operator gives it one.
    commit({ type = 'registered', agent = { name = name, kind = 'agent', overseer = false } })
    registered[#registered + 1] = name
  end
end

-- Who gets a broadcast, once the newcomers are registered. An import goes to the default project.
local function imported_audience(m, newcomers)
  local named, recipients, roster = set_of(m.to), {}, append(call('SMEMBERS', key('roster', 'default')), newcomers)
  table.sort(roster)
  for _, name in ipairs(roster) do
    local agent = load_agent(name) or { kind = 'agent' }
    if named[name] or (agent.kind == 'agent' and not agent.disabled and name ~= m.from) then
      recipients[#recipients + 1] = name
    end
  end
  units = units + #roster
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
  local above, d = read_event(m.parent), delivery(m.parent, m.from)
  m.thread = m.thread or above.message.thread or above.message.id
  if record.inherits_subject and (d or above.message.from == m.from) then
    m.subject_from = above.message.subject_from or m.parent
  end
  if above.type == 'imported' and d and d.kind == 'question' and d.standing == 'stale' then
    return change(m.parent, m.from, d, { state = 'done', standing = 'history' })
  end
end

local function repeated(record, seq)
  local stored = read_event(seq).message.fingerprint
  if stored ~= record.message.fingerprint and stored ~= record.former_fingerprint then
    return { status = 'refused', detail = 'An earlier import has this id, with other content (' .. record.message.id ..
      '). Give this record another id, or keep the ids of this history apart with --source NAME.' }
  end
  if has(key('owed', 'index'), seq) then needs_backfill(seq) end
  return { status = 'duplicate' }
end

local ids = {}
for _, record in ipairs(args.records) do append(ids, { record.message.id, record.message.in_reply_to }) end

local function import(record, text)
  local m = record.message
  local earlier = seq_of(m.id, PREVIEW, ids)
  if earlier then return repeated(record, earlier) end
  if args.dry_run then return { status = 'imported' } end
  if record.partial then
    -- The sender is not among these, so any that is new gives the record a recipient, and it will not be refused.
    local newcomers = unregistered(record.audience)
    check_room(#text + #newcomers * UNIT_MEMORY)
    register(newcomers)
    return { status = 'partial' }
  end

  local newcomers = unregistered(append(append({ m.from }, m.to), record.audience))
  if set_of(m.to)['*'] then m.recipients = imported_audience(m, newcomers) end
  local count = #(m.recipients or m.to)
  if count == 0 then return { status = 'refused', detail = 'Nobody would receive this broadcast. Name an agent in `to`.' } end
  check_room(#text + (count + #newcomers) * UNIT_MEMORY)
  m.sent_at, m.parent = m.sent_at or now, m.in_reply_to and seq_of(m.in_reply_to, WHOLE)
  local answered = m.parent and follow_parent(record)
  if m.parent then bring_back({ answered and m.parent }, pointed_to_by(m)) end
  register(newcomers)

  local event = { type = 'imported', by = SYSTEM, message = m }
  event.deliveries, event.task = outcome(record, head + 1)
  local missing_parent = m.in_reply_to and not m.parent or nil
  if m.parent then append(event.deliveries, { answered }) else m.in_reply_to = nil end
  needs_backfill(commit(event, text))
  units = units + count
  return { status = 'imported', missing_parent = missing_parent }
end

local failure
for i, record in ipairs(args.records) do
  local ok, result = pcall(import, record, ARGV[3 + i])
  if not ok then
    -- A refusal is never confirmed on disk, so after earlier records were written this call stops and reports them.
    -- The next call then meets the full journal at its first record, or asks for the old mail that it lacked.
    if i == 1 or type(result) ~= 'table' or not result.problem then failure = result end
    break
  end
  results[i] = result
  if units >= MOST_UNITS then break end
end
if first_owed and not args.dry_run then
  args.job.after = first_owed - 1
  backfill_import(args.job)
end
if failure then error(failure) end
return { results = results, registered = registered }
