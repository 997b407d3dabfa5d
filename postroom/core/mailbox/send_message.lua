-- Sends a message. Text: subject, NUL, body.
-- Arguments: message (its id, and what the sender wrote less the text), has_subject; optional to, wake, retry_key and
-- fingerprint; and the settings sends_per_minute, invite_only and loop_limit.
-- Result: seq, at, id, recipients, presence; connected, if any recipient is; thread and unread_in_thread, if it joins
-- one; stages, if it is a duplicate.
-- Bound: one delivery for each recipient, and a second for the notice of damping. A broadcast looks at each agent.
--
-- @include agents/lib/agents.lua
-- @include agents/lib/caller.lua
-- @include agents/lib/grants.lua
-- @include agents/lib/presence.lua
-- @include journal/lib/base.lua
-- @include journal/lib/commit.lua
-- @include journal/lib/events.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/room.lua
-- @include journal/lib/tables.lua
-- @include mailbox/lib/access.lua
-- @include mailbox/lib/deliveries.lua
-- @include mailbox/lib/messages.lua
-- @include mailbox/lib/notices.lua
-- @include mailbox/lib/rate.lua
-- @include mailbox/lib/threads.lua
-- @include pipeline/lib/stages.lua

local LOOP_GAP_MS = 600000
-- About what each recipient adds to a message, when that is its first.
local RECIPIENT_BYTES = 500
local me, m = caller, args.message

local function accepted(event, stages)
  local message, present, connected = event.message, {}, nil
  local recipients = message.recipients or message.to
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
    unread_in_thread = message.thread and unread_in_thread(me.name, message.thread, event.seq),
  }
end

-- The seq of the message that this call repeats, if it repeats one.
local function earlier_send()
  local seq = seq_of(m.id)
  if seq or not args.retry_key then return seq end
  local kept, fingerprint = (call('GET', key('retry', me.name, args.retry_key)) or ''):match('(%d+):(.*)')
  if kept and fingerprint ~= args.fingerprint then
    refuse(409, 'idempotency_conflict',
      'This idempotency_key was used for other content in the last 24 hours. Use a new key for a new message.')
  end
  return tonumber(kept)
end

local function check_direct(name)
  local kind, disabled = unpack(call('HMGET', key('agent', name), 'kind', 'disabled'))
  if not kind then refuse_unknown(name, 422) end
  if disabled == '1' then
    refuse(409, 'recipient_disabled', name .. ' is disabled and gets no new mail. Choose another recipient.')
  end
  if holds(me.name, 'block', name) then
    refuse(403, 'blocked', name .. ' blocks your mail. Leave it out of the recipients.')
  end
  if args.invite_only and name ~= me.name and not holds(me.name, 'reply', name)
    and call('EXISTS', key('pair', me.name, name, 0), key('pair', me.name, name, 1)) == 0 then
    refuse(403, 'not_invited', name .. ' must first write to you, or grant you `reply` (POSTROOM_REPLY_POLICY=invite).')
  end
end

local function audience(named)
  local recipients = {}
  for _, name in ipairs(members(key('agents'))) do
    local agent = load_agent(name)
    local reached = agent.kind == 'agent' and not agent.disabled and name ~= me.name
    if named[name] or (reached and not holds(me.name, 'block', name)) then recipients[#recipients + 1] = name end
  end
  return recipients
end

-- Checks the addresses, and fills in the message's `to`, `recipients` and `wake`.
local function address(to)
  local named = {}
  m.to = {}
  for _, name in ipairs(to) do
    if name == '@me' then name = me.name end
    if name == SYSTEM then
      refuse(422, 'no_recipients', SYSTEM .. ' only sends notices, and takes no mail. Name an agent in `to`.')
    end
    if not named[name] then
      if name ~= '*' then check_direct(name) end
      named[name], m.to[#m.to + 1] = true, name
    end
  end
  if named['*'] then m.recipients = audience(named) end
  if #(m.recipients or m.to) == 0 then
    refuse(422, 'no_recipients', 'Nobody would receive this message. Name a registered agent in `to`.')
  end
  local direct = #m.to > (named['*'] and 1 or 0)
  if args.wake == false and (m.priority == 'urgent' or (direct and WORK[m.kind])) then
    refuse(422, 'must_wake', 'Urgent mail and a direct question or task cannot be quiet. Set `wake` to true.')
  end
  if args.wake ~= false then m.wake = (args.wake or WORK[m.kind]) and 'all' or 'named' end
end

-- Sets `chain`: how many replies in a row came quickly, from the other side, and asked for nothing.
-- A long chain is two agents thanking each other, and is damped.
local function extend_chain(above)
  local quick = math.abs(now - above.at) < LOOP_GAP_MS and above.type ~= 'imported'
  if quick and above.message.from ~= me.name and not WORK[m.kind] and m.priority ~= 'urgent' then
    m.chain = above.message.notice == 'damped' and args.loop_limit + 1 or (above.message.chain or 0) + 1
  end
end

local function damped()
  return m.chain and args.loop_limit > 0 and m.chain >= args.loop_limit
end

local function tell_of_damping(seq)
  commit_with_notice({ type = 'damped', by = SYSTEM }, seq, {
    to = append({ me.name }, m.recipients or m.to), state = 'damped', subject = 'Replies in this thread no longer wake',
    text = args.loop_limit .. ' replies have gone back and forth with no question or task, which looks like a loop. ' ..
      'Later ones are kept but wake nobody. Do not answer this. If there is more to do, send a question or a task.',
  })
end

-- Fills in what a reply inherits. Gives its default recipients, and what it does to its parent.
local function follow_parent()
  m.parent = readable_seq(scope_of(me), m.in_reply_to)
  local above, d = event_at(m.parent), delivery(m.parent, me.name)
  local parent = above.message
  m.in_reply_to = parent.id -- The request may have given its seq.
  extend_chain(above)
  m.thread = m.thread or parent.thread or parent.id
  -- The subject is pointed to, not copied, so that retracting or purging the parent leaves none behind.
  if not args.has_subject then m.subject_from = parent.subject_from or m.parent end
  local to = parent.from == me.name and parent.to or { parent.from }
  if not d then return to, nil end
  refuse_if_stale(d)
  local new = { state = at_least_read(d), standing = is_open(d) and 'pending' or nil }
  if d.kind == 'question' then new = { state = 'done', standing = 'history' } end
  local changed = change(m.parent, me.name, d, new)
  return to, differs(d, changed) and { changed } or nil
end

local earlier = earlier_send()
if earlier then return accepted(cjson.decode((entry(earlier))), stages_of(earlier)) end

check_rate(me.name)
if m.expires_at and m.expires_at <= now then
  refuse(422, 'invalid_request', '`expires_at` is already past. Give a later time, with its time zone.')
end
local event, default_to = { type = 'sent', by = me.name, message = m }, nil
if m.in_reply_to then default_to, event.deliveries = follow_parent() end
address(args.to or default_to)
m.from, m.session = me.name, me.session
if damped() then m.wake = nil end
local recipients = #(m.recipients or m.to)
check_room(#ARGV[4] + RECIPIENT_BYTES * recipients, WORK[m.kind] and recipients + 1)

commit(event, ARGV[4])
if damped() and m.chain == args.loop_limit then tell_of_damping(event.seq) end
if args.retry_key then
  call('SET', key('retry', me.name, args.retry_key), event.seq .. ':' .. args.fingerprint, 'EX', 86400)
end
count_send(me.name)
return accepted(event)
