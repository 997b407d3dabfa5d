-- The steps of a send. send_message.lua says what its arguments and its result are.
--
-- @include agents/lib/caller.lua
-- @include agents/lib/presence.lua
-- @include cold/lib/loans.lua
-- @include cold/lib/retries.lua
-- @include journal/lib/base.lua
-- @include journal/lib/commit.lua
-- @include journal/lib/events.lua
-- @include journal/lib/room.lua
-- @include journal/lib/tables.lua
-- @include mailbox/lib/access.lua
-- @include mailbox/lib/addresses.lua
-- @include mailbox/lib/deliveries.lua
-- @include mailbox/lib/messages.lua
-- @include mailbox/lib/notices.lua
-- @include mailbox/lib/rate.lua
-- @include mailbox/lib/threads.lua
-- @include pipeline/lib/stages.lua

local LOOP_GAP_MS = 600000
-- About what each recipient adds to a message, when that is its first.
local RECIPIENT_BYTES = 500

local function accepted(event, stages)
  local message, present, connected = event.message, {}, nil
  local recipients = message.recipients or message.to
  if message.copied then recipients = append(append({}, recipients), message.copied) end
  for _, name in ipairs(recipients) do
    local word, watched = presence(name)
    present[name] = word
    if watched then
      connected = connected or {}
      connected[name] = true
    end
  end
  local unread, may_be_more
  if message.thread then unread, may_be_more = unread_in_thread(caller.name, message.thread, event.seq) end
  return {
    seq = event.seq, at = event.at, id = message.id, thread = message.thread, recipients = recipients,
    presence = present, stages = stages, connected = connected,
    unread_in_thread = unread, may_have_old_unread = may_be_more,
  }
end

-- The answer to the send that this call repeats, if it repeats one.
local function earlier_send(m)
  local seq = seq_in_redis(m.id)
  if not seq and args.retry_key then
    local kept, fingerprint = recall('retry:' .. caller.name .. ':' .. args.retry_key):match('(%d+):(.*)')
    if kept and fingerprint ~= args.fingerprint then
      refuse(409, 'idempotency_conflict',
        'This idempotency_key was used for other content in the last 24 hours. Use a new key for a new message.')
    end
    seq = tonumber(kept)
  end
  return seq and accepted(cjson.decode((entry(seq))), stages_of(seq))
end

-- Checks the addresses, and fills in the message's `to`, `cc`, who is behind them, and `wake`.
local function address(m, to, cc)
  local found
  m.to, m.cc, found = addressees(caller.name, to, cc, args.invite_only)
  local direct, wakes_all = true, args.wake or WORK[m.kind]
  if found then
    m.recipients, m.copied, m.groups = found.recipients, found.copied[1] and found.copied, found.groups[1] and found.groups
    if found.named then
      direct = false
      for _, name in ipairs(m.to) do direct = direct or name:sub(1, 1) ~= '*' end
      if m.groups and not wakes_all then m.named = found.named end
    else
      wakes_all = true
    end
  end
  if args.wake == false and (m.priority == 'urgent' or (direct and WORK[m.kind])) then
    refuse(422, 'must_wake', 'Urgent mail and a direct question or task cannot be quiet. Set `wake` to true.')
  end
  if args.wake ~= false then m.wake = wakes_all and 'all' or 'named' end
end

-- Sets `chain`: how many replies in a row came quickly, from the other side, and asked for nothing.
-- A long chain is two agents thanking each other, and is damped.
local function extend_chain(m, above)
  local quick = math.abs(now - above.at) < LOOP_GAP_MS and above.type ~= 'imported' and not m.deliver_at
  if quick and above.message.from ~= caller.name and not WORK[m.kind] and m.priority ~= 'urgent' then
    m.chain = above.message.notice == 'damped' and args.loop_limit + 1 or (above.message.chain or 0) + 1
  end
end

local function tell_of_damping(m, seq)
  local event = { type = 'damped', by = SYSTEM }
  commit_mail(event, add_notice(event, seq, {
    to = append({ m.from }, m.recipients or m.to), state = 'damped', subject = 'Replies in this thread no longer wake',
    text = args.loop_limit .. ' replies have gone back and forth with no question or task, which looks like a loop. ' ..
      'Later ones are kept but wake nobody. Do not answer this. If there is more to do, send a question or a task.',
  }))
end

-- Fills in what a reply inherits. Gives its default recipients, and what it does to its parent.
local function follow_parent(m)
  local me = caller.name
  m.parent = readable_seq(scope_of(caller), m.in_reply_to, WHOLE)
  local above, d = event_at(m.parent), delivery(m.parent, me)
  local parent = above.message
  if parent.deliver_at and not message_fields(m.parent, 'offered') then
    refuse(409, 'not_delivered', 'The message that this replies to has not been delivered, and a reply would show it. Leave out `in_reply_to`.')
  end
  m.in_reply_to = parent.id -- The request may have given its seq.
  extend_chain(m, above)
  m.thread = m.thread or parent.thread or parent.id
  -- The subject is pointed to, not copied, so that retracting or purging the parent leaves none behind.
  if not args.has_subject then m.subject_from = not parent.subject_via and parent.subject_from or m.parent end
  local to = { parent.from }
  if parent.from == me then
    local offered_to = parent.kind == 'task' and message_fields(m.parent, 'offered_to')
    to = offered_to and cjson.decode(offered_to) or parent.to
  end
  refuse_if_stale(d)
  return to, d and not m.deliver_at and { replied_to(m.parent, me, d) } or nil
end

-- Checks a message and commits it. Gives its event. `endings` is the room that it needs beyond a message of its kind.
-- `to` and `cc` are stored names. `commit_event` is `commit_mail`, or `commit` if the message may have uploads.
local function commit_send(m, commit_event, endings, to, cc)
  local me = caller.name
  check_rate(me)
  if m.expires_at and m.expires_at <= now then
    refuse(422, 'invalid_request', '`expires_at` is already past. Give a later time, with its time zone.')
  end
  local event, default_to = { type = 'sent', by = me, message = m, upload = m.uploads and { named = m.uploads } }, nil
  if m.in_reply_to then default_to, event.deliveries = follow_parent(m) end
  address(m, to or default_to, cc)
  m.from, m.session = me, caller.session
  local damped = m.chain and args.loop_limit > 0 and m.chain >= args.loop_limit
  if damped then m.wake = nil end
  local recipients = #(m.recipients or m.to)
  check_room(#ARGV[4] + RECIPIENT_BYTES * (recipients + (m.copied and #m.copied or 0)),
    endings + ((WORK[m.kind] or m.deliver_at) and recipients + 1 or 0))

  commit_event(event, ARGV[4])
  if damped and m.chain == args.loop_limit then tell_of_damping(m, event.seq) end
  if args.retry_key then remember('retry:' .. me .. ':' .. args.retry_key, event.seq .. ':' .. args.fingerprint) end
  count_send(me)
  return event
end
