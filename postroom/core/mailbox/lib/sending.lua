-- The steps of a send. send_message.lua says what its arguments and its result are.
--
-- @include agents/lib/caller.lua
-- @include agents/lib/presence.lua
-- @include cold/lib/retries.lua
-- @include journal/lib/base.lua
-- @include journal/lib/events.lua
-- @include journal/lib/room.lua
-- @include journal/lib/tables.lua
-- @include mailbox/lib/addresses.lua
-- @include mailbox/lib/deliveries.lua
-- @include mailbox/lib/messages.lua
-- @include mailbox/lib/rate.lua
-- @include pipeline/lib/stages.lua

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
  return {
    seq = event.seq, at = event.at, id = message.id, thread = message.thread, recipients = recipients,
    presence = present, stages = stages, connected = connected,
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

-- Checks a message and commits it. Gives its event. `endings` is the room that it needs beyond a message of its kind.
-- `to` and `cc` are stored names. `commit_event` is the least of commit.lua's functions that will do.
-- `follow` fills in what a reply inherits, and gives its default recipients and what it does to its parent.
local function commit_send(m, commit_event, endings, to, cc, follow)
  local me = caller.name
  check_rate(me)
  if m.expires_at and m.expires_at <= now then
    refuse(422, 'invalid_request', '`expires_at` is already past. Give a later time, with its time zone.')
  end
  local event, default_to = { type = 'sent', by = me, message = m, upload = m.uploads and { named = m.uploads } }, nil
  if m.in_reply_to then default_to, event.deliveries = follow(m) end
  address(m, to or default_to, cc)
  m.from, m.session = me, caller.session
  if m.chain and args.loop_limit > 0 and m.chain >= args.loop_limit then m.wake = nil end
  local recipients = #(m.recipients or m.to)
  check_room(#ARGV[4] + RECIPIENT_BYTES * (recipients + (m.copied and #m.copied or 0)),
    endings + ((WORK[m.kind] or m.deliver_at) and recipients + 1 or 0))

  commit_event(event, ARGV[4])
  if args.retry_key then remember('retry:' .. me .. ':' .. args.retry_key, event.seq .. ':' .. args.fingerprint) end
  count_send(me)
  return event
end
