-- A message as one reader sees it. mailbox/messages.py gives it the shape of the API's answer.
--
-- @include journal/lib/base.lua
-- @include journal/lib/events.lua
-- @include mailbox/lib/deliveries.lua
-- @include mailbox/lib/freshness.lua
-- @include mailbox/lib/important.lua
-- @include mailbox/lib/messages.lua

local function receipt(seq, agent, d)
  return { agent = agent, state = d.state, freshness = freshness(d, seq, old_through_of(agent)) }
end

-- `how.full` asks for the whole body, and `how.owner` for that recipient's receipt.
local function render_message(seq, scope, how)
  local shown = read_message(seq, how.full)
  local event = without('deliveries', shown.event or '')
  shown.seq, shown.event, shown.sum = seq, how.full and event or without('recipients', event), nil
  work = work + 1 + #(shown.text or '') / BYTES_PER_WORK
  local subject_from, priority, asker = message_fields(seq, 'subject_from', 'priority', 'asker')
  if subject_from and not shown.retracted then
    shown.inherited = not message_fields(subject_from, 'retracted') and (text_of(subject_from) or ''):match('^%Z*')
  end
  local d = delivery(seq, scope.agent)
  if d then
    shown.state, shown.archived = d.state, d.archived
    shown.freshness = freshness(d, seq, old_through_of(scope.agent))
    local unhandled = d.state == 'unread' and not d.archived and not shown.retracted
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
  for i, seq in ipairs(seqs) do
    local before = work
    shown[i] = rendered < STEP and render_message(seq, scope, how) or { seq = seq, later = how }
    rendered = rendered + work - before
  end
  return shown
end

-- The first of these seqs, up to about 2 MiB of text. Redis serves nobody else while it encodes a reply.
local function within_budget(seqs)
  local bytes = 0
  for count, seq in ipairs(seqs) do
    bytes = bytes + text_size(seq)
    if bytes > 2097152 then return { unpack(seqs, 1, count) } end
  end
  return seqs
end
