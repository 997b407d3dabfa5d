-- What a new message takes from an earlier one that it forwards, supersedes or answers to all.
-- `limits` has the settings that are checked here, by their names.
--
-- @include agents/lib/caller.lua
-- @include agents/lib/grants.lua
-- @include cold/lib/loans.lua
-- @include journal/lib/base.lua
-- @include journal/lib/events.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/limits.lua
-- @include journal/lib/tables.lua
-- @include mailbox/lib/access.lua
-- @include mailbox/lib/deliveries.lua
-- @include mailbox/lib/forwards.lua
-- @include mailbox/lib/messages.lua

-- The most that mailbox/forwards.py puts before a forwarded message's text.
local HEADING_BYTES = 256

-- The seq of the message that `m[field]` names, which becomes its id if it was a seq.
local function linked_seq(m, field, scope)
  local seq = seq_of(m[field], WHOLE)
  if not (seq and may_read(scope, seq)) then
    refuse(404, 'not_found', 'No message that you may read has the id in `' .. field .. '`. Give a message\'s id or seq.')
  end
  if not has_arrived(seq) then
    refuse(409, 'not_delivered', 'The message that `' .. field .. '` names has not been delivered. Send a new message in its place.')
  end
  m[field] = event_at(seq).message.id
  return seq
end

-- Fills in `forwards`, `forwards_size`, and the subject if the message has none.
local function link_forward(m, scope, limits)
  local seq = linked_seq(m, 'forward', scope)
  m.forwards, m.forwards_size = shown_by(seq), 0
  if #m.forwards == 0 then refuse(409, 'retracted', 'The message that `forward` names is retracted, so it has nothing to show.') end
  check_limit(limits, 'max_forward_depth', #m.forwards, 'The length of this chain of forwards', 'Forward the original.')
  for _, shown in ipairs(m.forwards) do
    check_limit(limits, 'max_forwards', #later_messages(shown, 'forwards') + 1, 'The number of its forwards', 'Forward it to a group.')
    m.forwards_size = m.forwards_size + HEADING_BYTES + text_size(shown) + (message_fields(shown, 'results') or 0)
  end
  if args.has_subject or m.in_reply_to then return end
  local via, source = message_fields(seq, 'subject_via', 'subject_from')
  m.subject_via, m.subject_from = seq, not via and tonumber(source) or seq
  -- Replies between forwards could make the way to the subject longer than any one chain.
  local hops, at = 1, m.subject_from
  while message_fields(at, 'subject_via') do hops, at = hops + 1, message_fields(at, 'subject_from') end
  check_limit(limits, 'max_forward_depth', hops, 'The number of forwards that pass this subject on', 'Give a `subject`.')
end

-- Fills in `replaces`.
local function link_superseded(m, scope, limits)
  local seq = linked_seq(m, 'supersedes', scope)
  local author = message_fields(seq, 'from')
  if not (scope.everything or author == caller.name or delivery(seq, caller.name)) then
    refuse(403, 'not_party', 'Only its author, a recipient or an overseer can supersede a message. Reply to it instead.')
  end
  -- The recipients' are counted apart, so that they cannot keep its author or an overseer from superseding it.
  local count, in_charge = 1, scope.everything or author == caller.name
  local successors = later_messages(seq, 'successors')
  expect(successors, STATE)
  for _, later in ipairs(successors) do
    local sender = message_fields(later, 'from')
    if (sender == author or call('HGET', key('agent', sender), 'overseer') == '1') == in_charge then count = count + 1 end
  end
  check_limit(limits, 'max_successors', count, 'The number of its successors', 'Supersede one of those, or send a new message.')
  m.replaces = seq
end

-- The `to` and `cc` of a reply to all: those given, and the parent's sender, addresses and `cc`.
-- Of the parent's it passes over the caller, the disabled, and whoever blocks the caller.
local function everyone_on(seq, to, cc, limits)
  local me, parent, offered_to = caller.name, event_at(seq).message, message_fields(seq, 'offered_to')
  local seen = set_of(append(append({ me, SYSTEM }, to or {}), cc or {}))
  local function with(given, inherited)
    local list = {}
    for _, name in ipairs(inherited) do
      if not seen[name] and call('HGET', key('agent', name), 'disabled') ~= '1' and not holds(me, 'block', name) then
        list[#list + 1] = name
      end
      seen[name] = true
    end
    return append(list, given or {})
  end
  to = with(to, append({ parent.from }, offered_to and cjson.decode(offered_to) or parent.to))
  cc = with(cc, parent.cc or {})
  check_limit(limits, 'max_recipients', #to + #cc, 'The number of recipients', 'Name fewer, in place of `reply_all`.')
  if #to == 0 and parent.from ~= me then to, cc = cc, to end
  -- With nobody else, it is refused or sent just as a plain reply would be.
  return #to > 0 and to or nil, #cc > 0 and cc or nil
end
