-- A message as one reader sees it. mailbox/messages.py gives it the shape of the API's answer.
--
-- @include cold/lib/loans.lua
-- @include journal/lib/base.lua
-- @include journal/lib/events.lua
-- @include mailbox/lib/access.lua
-- @include mailbox/lib/deliveries.lua
-- @include mailbox/lib/forwards.lua
-- @include mailbox/lib/freshness.lua
-- @include mailbox/lib/important.lua
-- @include mailbox/lib/messages.lua
-- @include mailbox/lib/pointed.lua
-- @include mailbox/lib/recipients.lua
-- @include mailbox/lib/successors.lua
-- @include work/lib/describe.lua

local function receipt(seq, agent, d)
  return { agent = agent, state = d.state, freshness = freshness(d, seq, old_through_of(agent)), copy = is_copy(d) or nil }
end

-- Adds what a message shows of others: a subject, or the results of prerequisites.
local function add_pointed(shown, subject_from, via, results, full)
  if subject_from and not shown.retracted then shown.inherited = subject_of(via and shown.seq or subject_from) end
  if results and not shown.retracted then shown.results = results_of(shown.seq, full) end
end

-- `how.full` asks for the whole body and the recipients, `how.audience` for the recipients alone,
-- `how.outcome` for the start of a task's result, and `how.owner` for that recipient's receipt.
local function render_message(seq, scope, how)
  local audience, shown, forwards = how.full or how.audience, read_message(seq, how.full)
  shown.seq, shown.event, shown.sum = seq, audience and without('deliveries', shown.event or '') or brief_entry(shown.event), nil
  work = work + 1 + #(shown.text or '') / BYTES_PER_WORK
  local subject_from, via, priority, asker, results, closed_by, supersedes, superseded =
    message_fields(seq, 'subject_from', 'subject_via', 'priority', 'asker', 'results', 'closed_by', 'supersedes', 'superseded')
  add_pointed(shown, subject_from, via, results, how.full)
  shown.forwarded = forwards and read_forwarded(forwards, how.full) or nil
  for _, one in ipairs(shown.forwarded or {}) do
    local its_subject, its_via, its_results = message_fields(one.seq, 'subject_from', 'subject_via', 'results')
    add_pointed(one, its_subject, its_via, its_results, how.full)
  end
  shown.sees_superseded = supersedes and may_read(scope, supersedes) or nil
  local successor = superseded and successors_of(seq, scope)()
  if successor then shown.superseded_by = event_at(successor).message.id end
  if shown.task then shown.task = describe_task(seq, scope, how.full, how.outcome) end
  if shown.reached and audience then shown.recipients = message_state(seq, true).recipients end
  shown.closed_by = closed_by or nil
  local d = delivery(seq, scope.agent)
  if d then
    shown.state, shown.archived, shown.copy = d.state, d.archived, is_copy(d) or nil
    shown.freshness = freshness(d, seq, old_through_of(scope.agent))
    local unhandled = d.state == 'unread' and not d.archived and not shown.retracted and d.standing ~= 'blocked'
    if unhandled and important_key(scope.agent, priority, asker) then shown.important = true end
  end
  local owners = how.owner and delivery(seq, how.owner)
  if owners then shown.receipts = { receipt(seq, how.owner, owners) } end
  return shown
end

-- The work that this script has spent in `render_some`.
local rendered = 0

-- Renders messages for up to a STEP of work in one script, since a message's event may be as long as a broadcast.
-- Each message past that is only { seq, later }, and `rendering.py` comes back for it.
local function render_some(seqs, scope, how)
  local shown = {}
  expect(seqs, how.full and WHOLE or PREVIEW)
  for i, seq in ipairs(seqs) do
    local before = work
    shown[i] = rendered < STEP and render_message(seq, scope, how) or { seq = seq, later = how }
    rendered = rendered + work - before
  end
  return shown
end

-- The first of these seqs, up to about REPLY_BYTES of text, with what they show of other messages.
local function within_budget(seqs)
  local bytes = 0
  expect(seqs, PREVIEW)
  for count, seq in ipairs(seqs) do
    local results, forwarded, task = message_fields(seq, 'results', 'forwards_size', 'task')
    local result = FINISHED[task] and last_notice_of(seq)
    bytes = bytes + text_size(seq) + (results or 0) + (forwarded or 0) + (result and text_size(result) or 0)
    if bytes > REPLY_BYTES then return { unpack(seqs, 1, count) } end
  end
  return seqs
end
