-- A message as one reader sees it. postroom/core/messages.py gives it its shape on the wire.

-- Enough for a subject and a preview at any usual length. A longer subject is read whole.
local PREVIEW_BYTES = 2048

local function text_of(seq, full)
  local name = key('text', seq)
  local text = not full and call('GETRANGE', name, 0, PREVIEW_BYTES - 1)
  if not text or not text:find('%z') then return call('GET', name) or nil end
  if #text < PREVIEW_BYTES then return text end
  return (text:gsub('[\192-\255][\128-\191]*$', '')) -- The cut may have split a character.
end

local function stages_of(seq)
  local stages, version, retracted = {}, unpack(call('HMGET', key('message', seq), 'version', 'retracted'))
  for _, view in ipairs({ 'graph', 'index' }) do
    local dead = call('HMGET', key('dead', view), seq, version or seq, retracted or seq)
    local parked = dead[1] or dead[2] or dead[3]
    stages[view] = parked and 'failed' or has(key('owed', view), seq) and 'pending' or 'done'
  end
  return stages
end

local function receipt(seq, agent, d)
  return { agent = agent, state = d.state, freshness = freshness(d, seq, old_through_of(agent)) }
end

-- `how.full` asks for the whole body, and `how.owner` for that recipient's receipt.
local function view(seq, scope, how)
  local retracted, subject_from, task, assignee =
    unpack(call('HMGET', key('message', seq), 'retracted', 'subject_from', 'task', 'assignee'))
  local shown = { event = entry(seq), retracted = retracted and true or nil }
  if task then shown.task = { state = task, assignee = assignee or nil } end
  if not retracted then
    shown.text = text_of(seq, how.full)
    if subject_from then
      local gone = call('HEXISTS', key('message', subject_from), 'retracted') == 1
      shown.inherited = not gone and (text_of(subject_from) or ''):match('^%Z*')
    end
  end
  local d = delivery(seq, scope.agent)
  if d then
    shown.state, shown.archived = d.state, d.archived
    shown.freshness = freshness(d, seq, old_through_of(scope.agent))
  end
  local owners = how.owner and delivery(seq, how.owner)
  if owners then shown.receipts = { receipt(seq, how.owner, owners) } end
  return shown
end

local function views(seqs, scope, how)
  local shown = {}
  for i, seq in ipairs(seqs) do shown[i] = view(seq, scope, how) end
  return shown
end

-- As many of these, from the first, as have about 2 MiB of text. Redis serves nobody while it encodes them.
local function within_budget(seqs)
  local bytes = 0
  for count, seq in ipairs(seqs) do
    bytes = bytes + call('STRLEN', key('text', seq))
    if bytes > 2097152 then return { unpack(seqs, 1, count) } end
  end
  return seqs
end

local function task_history(seq)
  local moves = {}
  for i, moved in ipairs(call('LRANGE', key('moves', seq), -200, -1)) do
    local event = event_at(moved)
    moves[i] = { seq = event.seq, at = event.at, by = event.by, state = event.task.state, move = event.task.move }
  end
  return moves
end

local function detailed_view(seq, scope)
  local shown, state, inboxes = view(seq, scope, { full = true }), message_state(seq), set_of(scope.inboxes)
  shown.stages, shown.receipts = stages_of(seq), {}
  for _, agent in ipairs(state.recipients) do
    if scope.everything or state.from == scope.agent or inboxes[agent] then
      shown.receipts[#shown.receipts + 1] = receipt(seq, agent, state.deliveries[agent])
    end
  end
  if shown.task then shown.task.history = task_history(seq) end
  return shown
end

local function describe_agent(agent)
  return {
    name = agent.name, kind = agent.kind, overseer = agent.overseer, disabled = agent.disabled,
    created_at = tonumber(agent.created_at), presence = presence(agent.name), last_seen = (last_seen(agent.name)),
  }
end
