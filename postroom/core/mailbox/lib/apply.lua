-- Applies an event's `session`, `message`, `deliveries`, `offered`, `retracted`, `forwards` and `purged` parts.
-- See journal/lib/commit.lua.
--
-- @include cold/lib/sets.lua
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/tables.lua
-- @include mailbox/lib/deliveries.lua
-- @include mailbox/lib/important.lua
-- @include mailbox/lib/messages.lua
-- @include pipeline/lib/deadlines.lua
-- @include work/lib/ready.lua

-- Adds a seq to the sorted set whose key has these parts.
local function index(seq, ...)
  call('ZADD', key(...), seq, seq)
end

local function file_delivery(seq, agent, bucket)
  call('HSET', key('message', seq), '@' .. agent, bucket)
  index(seq, 'inbox', agent, bucket)
  call('SADD', key('buckets', agent), bucket)
end

-- Keeps room free for this many more notices. See journal/lib/room.lua.
local function keep_room(endings)
  if endings ~= 0 then meta.endings = call('HINCRBY', key('meta'), 'endings', endings) end
end

-- A message has the field `blocked` or `scheduled` while it is so. Its value is the room that is kept for what follows.
local function end_delay(seq, field)
  local endings = message_fields(seq, field)
  if not endings then return end
  call('HDEL', key('message', seq), field)
  keep_room(-endings)
  if field == 'scheduled' then clear_deadline('deliver', seq) end
end

-- Counts a change in a message's open deliveries, and keeps it among those that its sender awaits while it is open.
local function refile_awaiting(seq, opened)
  if opened ~= 0 then call('HINCRBY', key('message', seq), 'open', opened) end
  local sender, task, open = message_fields(seq, 'from', 'task', 'open')
  local endings = opened
  if OPEN_TASK[task] or (not task and tonumber(open or 0) > 0) then
    endings = endings + call('ZADD', key('awaiting', sender), seq, seq)
  elseif open or task then
    endings = endings - call('ZREM', key('awaiting', sender), seq)
  end
  keep_room(endings)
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
    local sender, kind, assignee, about = message_fields(m.parent, 'from', 'kind', 'assignee', 'about')
    if about then
      index(seq, 'followups', about)
      call('HSET', name, 'follows', about)
    end
    if m.notice and kind == 'task' then call('HSET', name, 'about', m.parent) end
    if m.results then
      call('HSET', name, 'results', m.results_size)
      -- One who joins a group gets a notice of its own, which the earlier members cannot read.
      local earlier, queues = message_fields(m.parent, 'ready_notice', 'queues')
      for _, agent in ipairs(earlier and queues and m.to or {}) do call('HSET', key('message', m.parent), 'ready:' .. agent, seq) end
      if not (earlier and queues) then call('HSET', key('message', m.parent), 'ready_notice', seq) end
    end
    -- The one quiet notice is that of a claim, which is no answer. A damping notice never replies to work.
    asker = WORK[kind] and (m.wake or not m.notice) and sender
    -- A claimed task is its assignee's own too, and these notices go to nobody but the two of them.
    if m.important or (assignee and (m.notice == 'canceled' or m.notice == 'expired')) then asker = '*' end
    if asker then call('HSET', name, 'asker', asker) end
  end
  if m.priority then call('HSET', name, 'priority', m.priority) end
  if m.sent_at then
    call('HSET', name, 'sent_at', m.sent_at)
    call('SET', key('last_import'), seq)
  end
  if m.subject_from then call('HSET', name, 'subject_from', m.subject_from) end
  if m.kind == 'task' then call('HSET', name, 'task', 'submitted') end
  if m.expires_at then
    call('HSET', name, 'expires_at', m.expires_at)
    set_deadline('expire', seq, m.expires_at)
  end
  if m.listing then call('HSET', name, 'listing', m.listing) end
  if m.forwards then
    call('HSET', name, 'forwards', table.concat(m.forwards, ' '), 'forwards_size', m.forwards_size)
    if m.subject_via then call('HSET', name, 'subject_via', m.subject_via) end
    for _, shown in ipairs(m.forwards) do
      index(seq, 'forwards', shown)
      call('HSET', key('message', shown), 'forwarded', 1)
    end
  end
  if m.replaces then
    call('HSET', name, 'supersedes', m.replaces)
    call('HSET', key('message', m.replaces), 'superseded', 1)
    index(seq, 'successors', m.replaces)
  end
  local named, recipients = set_of(m.named or m.to), m.recipients or m.to
  if m.deliver_at then
    call('HSET', name, 'scheduled', #recipients + 1)
    keep_room(#recipients + 1)
    set_deadline('deliver', seq, m.deliver_at)
    recipients = {}
  end
  local standing = m.blocked and 'blocked' or 'new'
  for _, agent in ipairs(recipients) do
    local wakes = m.wake == 'all' or (m.wake == 'named' and named[agent])
    file_delivery(seq, agent, bucket_of({ kind = m.kind, state = 'unread', standing = standing, wakes = wakes }))
    if m.kind == 'task' and not m.blocked then file_ready(agent, seq, m.from, m.priority, true) end
    index(seq, 'pair', agent, m.from, '0')
    call('HSET', key('agent', agent), 'last_mail', seq)
    local important = (m.priority or asker) and not m.blocked and important_key(agent, m.priority, asker)
    if important then call('ZADD', important, seq, seq) end
  end
  if (m.copied or m.groups) and not m.deliver_at then
    for _, agent in ipairs(m.copied or {}) do
      file_delivery(seq, agent, bucket_of({ kind = COPY .. m.kind, state = 'unread', standing = 'new' }))
      index(seq, 'pair', agent, m.from, '0')
      call('HSET', key('agent', agent), 'last_mail', seq)
      local important = important_key(agent, m.priority, asker)
      if important then call('ZADD', important, seq, seq) end
      work = work + 1
    end
    for _, group in ipairs(m.groups or {}) do
      file_delivery(seq, group, bucket_of({ kind = m.kind, state = 'read', standing = 'history' }))
      index(seq, 'pair', group, m.from, '0')
    end
  end
  work = work + #recipients
  if WORK[m.kind] then refile_awaiting(seq, #recipients) end
  call('SADD', key('owed', 'graph'), seq)
  call('SADD', key('owed', 'index'), seq)
end

-- Keeps `offered`, which has the unread mail that became new after it was sent, by when it did.
local function refile_offered(seq, agent, d, changed, event)
  local late = changed.standing == 'late' and changed.state == 'unread'
  if late and (event.offered or d.standing ~= 'late') then
    call('ZADD', key('offered', agent), event.seq, seq)
    call('HSET', key('agent', agent), 'last_mail', event.seq)
  elseif d.standing ~= 'new' and changed.standing == 'new' then
    call('ZADD', key('offered', agent), event.seq, seq)
  elseif (d.standing == 'new' or d.standing == 'late') and changed.standing ~= 'new' and not late then
    call('ZREM', key('offered', agent), seq)
  end
end

-- `message` has the fields that `apply_deliveries` reads. Gives the change in its count of open deliveries.
local function apply_delivery(changed, message, event)
  local seq, agent = message.seq, changed.agent
  local d = delivery(seq, agent)
  if d then
    local old = bucket_of(d)
    local name = key('inbox', agent, old)
    call('ZREM', name, seq)
    if call('EXISTS', name) == 0 and not cold_part(name) then call('SREM', key('buckets', agent), old) end
  else
    d = { kind = message.kind, standing = 'history' } -- An offer may add a recipient.
  end
  local was_open, was_ready, archived = is_open(d), may_claim(d), changed.archived or false
  refile_offered(seq, agent, d, changed, event)
  if d.archived ~= archived then
    call('ZREM', key('pair', agent, message.sender, archived and '0' or '1'), seq)
    index(seq, 'pair', agent, message.sender, archived and '1' or '0')
  end
  d.state, d.standing, d.archived, d.wakes = changed.state, changed.standing, archived, changed.wakes or d.wakes
  d.kind = changed.kind or d.kind
  file_delivery(seq, agent, bucket_of(d))
  if may_claim(d) ~= was_ready and agent ~= message.assignee then
    file_ready(agent, seq, message.sender, message.priority, not was_ready)
  end
  local important = not message.retracted and important_key(agent, message.priority, message.asker)
  if important and d.state == 'unread' and not archived and d.standing ~= 'blocked' then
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
    m.sender, m.kind, m.priority, m.asker, m.retracted, m.assignee =
      message_fields(seq, 'from', 'kind', 'priority', 'asker', 'retracted', 'assignee')
    while changes[i] and changes[i].seq == seq do
      opened, i = opened + apply_delivery(changes[i], m, event), i + 1
    end
    bump_version(seq, event, opened)
  end
  work = work + #changes
end

local function apply_offered(offered, event)
  end_delay(offered.seq, 'scheduled')
  call('HSET', key('message', offered.seq), 'offered', event.seq)
  if not offered.reached then return end
  -- It has more readers now, which the views must learn.
  call('HSET', key('message', offered.seq), 'reached', event.seq)
  call('SADD', key('owed', 'graph'), offered.seq)
  call('SADD', key('owed', 'index'), offered.seq)
end

local function apply_retracted(seq, event)
  call('HSET', key('message', seq), 'retracted', event.seq)
  end_delay(seq, 'scheduled')
  local priority, asker, supersedes = message_fields(seq, 'priority', 'asker', 'supersedes')
  if supersedes then call('ZREM', key('successors', supersedes), seq) end
  for field in pairs((priority or asker) and all_message_fields(seq) or {}) do
    local important = field:sub(1, 1) == '@' and important_key(field:sub(2), priority, asker)
    if important then call('ZREM', important, seq) end
  end
  call('SADD', key('owed', 'graph'), seq)
  bump_version(seq, event)
  -- These showed its text, which the index must now forget.
  for _, forward in ipairs(event.forwards or {}) do
    call('HSET', key('message', forward), 'reached', event.seq, 'version', event.seq)
    call('SADD', key('owed', 'index'), forward)
    work = work + 1
  end
end

local function apply_purged(seq, event)
  call('HSET', key('message', seq), 'purged', event.seq)
  call('DEL', key('text', seq))
  call('HDEL', key('message', seq), 'textless')
  if seq <= (tonumber(call('HGET', key('moving'), 'copied')) or 0) then index(seq, 'purging') end
end
