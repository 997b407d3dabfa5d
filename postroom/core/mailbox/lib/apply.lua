-- Applies an event's `session`, `message`, `deliveries`, `retracted` and `purged` parts. See journal/lib/commit.lua.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/tables.lua
-- @include mailbox/lib/deliveries.lua
-- @include mailbox/lib/important.lua
-- @include mailbox/lib/messages.lua
-- @include pipeline/lib/deadlines.lua

-- Adds a seq to the sorted set whose key has these parts.
local function index(seq, ...)
  call('ZADD', key(...), seq, seq)
end

local function file_delivery(seq, agent, bucket)
  call('HSET', key('message', seq), '@' .. agent, bucket)
  index(seq, 'inbox', agent, bucket)
  call('SADD', key('buckets', agent), bucket)
end

-- Counts a change in a message's open deliveries, and keeps it among those that its sender awaits while it is open.
local function refile_awaiting(seq, opened)
  if opened ~= 0 then call('HINCRBY', key('message', seq), 'open', opened) end
  local sender, task, open = message_fields(seq, 'from', 'task', 'open')
  local endings = opened
  if OPEN_TASK[task] or (not task and tonumber(open or 0) > 0) then
    endings = endings + call('ZADD', key('awaiting', sender), seq, seq)
  elseif open then
    endings = endings - call('ZREM', key('awaiting', sender), seq)
  end
  if endings ~= 0 then meta.endings = call('HINCRBY', key('meta'), 'endings', endings) end
end

local function bump_version(seq, event, opened)
  call('HSET', key('message', seq), 'version', event.seq)
  refile_awaiting(seq, opened or 0)
end

local function apply_session(session, event)
  call('HSET', key('agent', event.by), 'session', session.id, 'session_key', session.key or '',
    'session_seq', event.seq, 'session_at', event.at, 'old_through', session.old_through)
end

-- A message has no text only when a replay brings back one that was purged.
local function apply_message(m, seq, text)
  local name = key('message', seq)
  if text then call('SET', key('text', seq), text) end
  call('HSET', key('ids'), m.id:sub(#'MESSAGE:' + 1), seq)
  call('HSET', name, 'from', m.from, 'kind', m.kind)
  index(seq, 'messages')
  index(seq, 'outbox', m.from)
  if m.thread then index(seq, 'thread', m.thread) end
  local asker
  if m.parent then
    index(seq, 'replies', m.parent)
    local sender, kind, assignee = message_fields(m.parent, 'from', 'kind', 'assignee')
    -- The one quiet notice is that of a claim, which is no answer. A damping notice never replies to work.
    asker = WORK[kind] and (m.wake or not m.notice) and sender
    -- A claimed task is its assignee's own too, and these notices go to nobody but the two of them.
    if assignee and (m.notice == 'canceled' or m.notice == 'expired') then asker = '*' end
    if asker then call('HSET', name, 'asker', asker) end
  end
  if m.priority then call('HSET', name, 'priority', m.priority) end
  if m.sent_at then call('HSET', name, 'sent_at', m.sent_at) end
  if m.subject_from then call('HSET', name, 'subject_from', m.subject_from) end
  if m.kind == 'task' then call('HSET', name, 'task', 'submitted') end
  if m.expires_at then
    call('HSET', name, 'expires_at', m.expires_at)
    set_deadline('expire', seq, m.expires_at)
  end
  local named, recipients = set_of(m.to), m.recipients or m.to
  for _, agent in ipairs(recipients) do
    local wakes = m.wake == 'all' or (m.wake == 'named' and named[agent])
    file_delivery(seq, agent, bucket_of({ kind = m.kind, state = 'unread', standing = 'new', wakes = wakes }))
    index(seq, 'pair', agent, m.from, '0')
    call('HSET', key('agent', agent), 'last_mail', seq)
    local important = (m.priority or asker) and important_key(agent, m.priority, asker)
    if important then call('ZADD', important, seq, seq) end
  end
  work = work + #recipients
  if WORK[m.kind] then refile_awaiting(seq, #recipients) end
  call('SADD', key('owed', 'graph'), seq)
  call('SADD', key('owed', 'index'), seq)
end

-- `message` has the message's sender, priority, asker and retracted. Gives the change in its count of open deliveries.
local function apply_delivery(changed, message, event)
  local seq, agent = message.seq, changed.agent
  local d = delivery(seq, agent)
  local old, was_open, archived = bucket_of(d), is_open(d), changed.archived or false
  if d.standing == 'new' and changed.standing ~= 'new' then
    call('ZREM', key('offered', agent), seq)
  elseif d.standing ~= 'new' and changed.standing == 'new' then
    call('ZADD', key('offered', agent), event.seq, seq)
  end
  if d.archived ~= archived then
    call('ZREM', key('pair', agent, message.sender, archived and '0' or '1'), seq)
    index(seq, 'pair', agent, message.sender, archived and '1' or '0')
  end
  call('ZREM', key('inbox', agent, old), seq)
  if call('EXISTS', key('inbox', agent, old)) == 0 then call('SREM', key('buckets', agent), old) end
  d.state, d.standing, d.archived = changed.state, changed.standing, archived
  file_delivery(seq, agent, bucket_of(d))
  local important = not message.retracted and important_key(agent, message.priority, message.asker)
  if important and d.state == 'unread' and not archived then
    call('ZADD', important, seq, seq)
  elseif important then
    call('ZREM', important, seq)
  end
  return (is_open(d) and 1 or 0) - (was_open and 1 or 0)
end

-- What belongs to the message is read and written once for each run of its deliveries, which may be thousands long.
local function apply_deliveries(changes, event)
  local i = 1
  while changes[i] do
    local seq, opened = changes[i].seq, 0
    local m = { seq = tostring(seq) }
    m.sender, m.priority, m.asker, m.retracted = message_fields(seq, 'from', 'priority', 'asker', 'retracted')
    while changes[i] and changes[i].seq == seq do
      opened, i = opened + apply_delivery(changes[i], m, event), i + 1
    end
    bump_version(seq, event, opened)
  end
  work = work + #changes
end

local function apply_retracted(seq, event)
  call('HSET', key('message', seq), 'retracted', event.seq)
  local priority, asker = message_fields(seq, 'priority', 'asker')
  for field in pairs((priority or asker) and all_message_fields(seq) or {}) do
    local important = field:sub(1, 1) == '@' and important_key(field:sub(2), priority, asker)
    if important then call('ZREM', important, seq) end
  end
  call('SADD', key('owed', 'graph'), seq)
  bump_version(seq, event)
end

local function apply_purged(seq, event)
  call('HSET', key('message', seq), 'purged', event.seq)
  call('DEL', key('text', seq))
end
