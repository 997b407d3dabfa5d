-- The one way that live state changes. It reads no clock and no setting, so a replay gives the same state.
-- An event has `v`, `seq`, `type`, `at`, `by`, and any of the parts below. docs/journal.md describes them.

local function index(seq, ...)
  call('ZADD', key(...), seq, seq)
end

local function pair_key(agent, sender, d)
  return key('pair', agent, sender, d.archived and '1' or '0')
end

local function file_delivery(seq, agent, sender, d)
  local bucket = bucket_of(d)
  call('HSET', key('message', seq), '@' .. agent, bucket)
  index(seq, 'inbox', agent, bucket)
  call('SADD', key('buckets', agent), bucket)
  call('ZADD', pair_key(agent, sender, d), seq, seq)
  if is_open(d) then call('HINCRBY', key('message', seq), 'open', 1) end
end

local function unfile_delivery(seq, agent, sender, d)
  local bucket = bucket_of(d)
  call('ZREM', key('inbox', agent, bucket), seq)
  if call('EXISTS', key('inbox', agent, bucket)) == 0 then call('SREM', key('buckets', agent), bucket) end
  call('ZREM', pair_key(agent, sender, d), seq)
  if is_open(d) then call('HINCRBY', key('message', seq), 'open', -1) end
end

local function refile_awaiting(seq)
  local sender, task, open = unpack(call('HMGET', key('message', seq), 'from', 'task', 'open'))
  if OPEN_TASK[task] or (not task and tonumber(open or 0) > 0) then
    index(seq, 'awaiting', sender)
  elseif open then
    call('ZREM', key('awaiting', sender), seq)
  end
end

local function bump_version(seq, event)
  call('HSET', key('message', seq), 'version', event.seq)
  refile_awaiting(seq)
end

local function apply_agent(agent, event)
  local name = key('agent', agent.name)
  if agent.kind then
    call('SADD', key('agents'), agent.name)
    call('SADD', key('owed', 'agents'), agent.name)
    call('HSET', name, 'kind', agent.kind, 'overseer', agent.overseer and 1 or 0, 'created_at', event.at)
  end
  if agent.token then
    call('HDEL', key('tokens'), call('HGET', name, 'token') or '')
    call('HSET', key('tokens'), agent.token, agent.name)
    call('HSET', name, 'token', agent.token)
  end
  call('HSET', name, 'epoch', event.seq)
  if agent.disabled ~= nil then call('HSET', name, 'disabled', agent.disabled and 1 or 0) end
end

local function apply_grant(grant, event)
  local command = grant.held and 'SADD' or 'SREM'
  call(command, key('grant', grant.scope, event.by), grant.agent)
  if grant.scope == 'read_inbox' then call(command, key('readable', grant.agent), event.by) end
end

local function apply_session(session, event)
  call('HSET', key('agent', event.by), 'session', session.id, 'session_key', session.key or '',
    'session_seq', event.seq, 'session_at', event.at, 'old_through', session.old_through)
end

local function apply_message(m, seq)
  local name = key('message', seq)
  call('HSET', key('ids'), m.id:sub(#'MESSAGE:' + 1), seq)
  call('HSET', name, 'from', m.from, 'kind', m.kind)
  index(seq, 'messages')
  index(seq, 'outbox', m.from)
  if m.thread then index(seq, 'thread', m.thread) end
  if m.parent then index(seq, 'replies', m.parent) end
  if m.subject_from then call('HSET', name, 'subject_from', m.subject_from) end
  if m.kind == 'task' then call('HSET', name, 'task', 'submitted') end
  if m.expires_at then
    call('HSET', name, 'expires_at', m.expires_at)
    call('ZADD', key('expiries'), m.expires_at, seq)
  end
  local named = set_of(m.to)
  for _, agent in ipairs(m.recipients or m.to) do
    local wakes = m.wake == 'all' or (m.wake == 'named' and named[agent])
    file_delivery(seq, agent, m.from, { kind = m.kind, state = 'unread', standing = 'new', wakes = wakes })
    call('HSET', key('agent', agent), 'last_mail', seq)
  end
  if WORK[m.kind] then refile_awaiting(seq) end
  call('SADD', key('owed', 'graph'), seq)
  call('SADD', key('owed', 'index'), seq)
end

local function apply_deliveries(changes, event)
  for _, changed in ipairs(changes) do
    local seq, agent = changed.seq, changed.agent
    local d, sender = delivery(seq, agent), call('HGET', key('message', seq), 'from')
    unfile_delivery(seq, agent, sender, d)
    if changed.standing ~= 'new' then
      call('ZREM', key('offered', agent), seq)
    elseif d.standing ~= 'new' then
      call('ZADD', key('offered', agent), event.seq, seq)
    end
    d.state, d.standing, d.archived = changed.state, changed.standing, changed.archived
    file_delivery(seq, agent, sender, d)
    bump_version(seq, event)
  end
end

local function apply_task(task, event)
  local name = key('message', task.seq)
  call('HSET', name, 'task', task.state)
  if task.assignee then call('HSET', name, 'assignee', task.assignee) else call('HDEL', name, 'assignee') end
  if not OPEN_TASK[task.state] then call('ZREM', key('expiries'), task.seq) end
  call('RPUSH', key('moves', task.seq), event.seq)
  bump_version(task.seq, event)
end

local function apply_retracted(seq, event)
  call('HSET', key('message', seq), 'retracted', event.seq)
  call('SADD', key('owed', 'graph'), seq)
  bump_version(seq, event)
end

local function apply_purged(seq, event)
  call('HSET', key('message', seq), 'purged', event.seq)
  call('DEL', key('text', seq))
end

local function apply_webhook(webhook, event)
  local command = webhook.route and 'SADD' or 'SREM'
  call(command, key('webhooks'), webhook.id)
  call(command, key('webhooks', event.by), webhook.id)
  if webhook.route then
    call('HSET', key('webhook', webhook.id), 'owner', event.by, 'route', webhook.route)
  else
    call('DEL', key('webhook', webhook.id))
  end
end

-- Appends an event, whose JSON is `stored`, with its message's text, and applies it.
local function record(event, stored, text)
  local seq = tostring(event.seq) -- Lua would format the number again at each of its many uses.
  call('XADD', key('journal'), seq .. '-0', 'event', stored, 'sum', redis.sha1hex(stored))
  call('HSET', key('meta'), 'seq', seq, 'at', event.at)
  head = event.seq
  if text then call('SET', key('text', seq), text) end
  if event.agent then apply_agent(event.agent, event) end
  if event.grant then apply_grant(event.grant, event) end
  if event.session then apply_session(event.session, event) end
  if event.message then apply_message(event.message, seq) end
  if event.deliveries then apply_deliveries(event.deliveries, event) end
  if event.task then apply_task(event.task, event) end
  if event.retracted then apply_retracted(event.retracted, event) end
  if event.purged then apply_purged(event.purged, event) end
  if event.webhook then apply_webhook(event.webhook, event) end
end

-- Records what a script has decided, as the next event. Gives its seq.
local function commit(event, text)
  event.v, event.seq, event.at = 1, head + 1, now
  if event.deliveries and #event.deliveries == 0 then event.deliveries = nil end
  if text then event.message.hash, event.message.size = redis.sha1hex(text), #text end
  record(event, cjson.encode(event), text)
  return head
end
