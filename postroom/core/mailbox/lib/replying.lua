-- What a send does besides, if its message is a reply or names a thread.
--
-- @include agents/lib/caller.lua
-- @include cold/lib/loans.lua
-- @include journal/lib/base.lua
-- @include journal/lib/commit.lua
-- @include journal/lib/events.lua
-- @include journal/lib/tables.lua
-- @include mailbox/lib/access.lua
-- @include mailbox/lib/deliveries.lua
-- @include mailbox/lib/messages.lua
-- @include mailbox/lib/notices.lua
-- @include mailbox/lib/sending.lua
-- @include mailbox/lib/threads.lua

local LOOP_GAP_MS = 600000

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

-- As `commit_send`, for a message that may be a reply.
local function commit_reply(m, commit_event, endings, to, cc)
  local event = commit_send(m, commit_event, endings, to, cc, follow_parent)
  if m.chain and m.chain == args.loop_limit then tell_of_damping(m, event.seq) end
  return event
end

-- Completes what `accepted` gave.
local function with_unread(sent)
  if sent.thread then sent.unread_in_thread, sent.may_have_old_unread = unread_in_thread(caller.name, sent.thread, sent.seq) end
  return sent
end
