-- One step from format 1 to format 2. First the tasks in `expiries` become deadlines, 1,000 at a time, and the agents
-- become the default project's. Then each message gets its `priority`, `asker`, `sent_at`, `about`, `follows` and `held`,
-- and its place in `endings` and in the indexes of important mail and of followups.
-- A task gets its `attempts`, its moves in place of their seqs, and its place in the indexes of tasks.
-- Arguments: any_format. Result: whether the migration is complete.
-- It uses no feature's library, since those follow the newest format, and this must always write format 2.
-- Bound: 1,000 deadlines, the roster, and about 1,000 deliveries or moves, with one message's more.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/upgrade.lua

local MOST = 1000

-- Gives true once none is left. Each step removes what it has moved, so the cursor need not say where it was.
local function move_expiries()
  local tasks = call('ZPOPMIN', key('expiries'), MOST)
  for i = 1, #tasks, 2 do call('ZADD', key('deadlines'), tasks[i + 1], 'expire:' .. tasks[i]) end
  if #tasks == 2 * MOST then return false end

  -- The timer `deadlines` takes the place of `expire`.
  call('ZREM', key('due', 'upkeep'), 'expire')
  call('ZREM', key('running', 'upkeep'), 'expire')
  call('HDEL', key('holders', 'upkeep'), 'expire')
  local earliest = call('ZRANGE', key('deadlines'), 0, 0, 'WITHSCORES')[2]
  if earliest then call('ZADD', key('due', 'upkeep'), earliest, 'deadlines') end
  return true
end

local function file_agents()
  for _, name in ipairs(call('SMEMBERS', key('agents'))) do
    call('SADD', key('roster', 'default'), name)
    if call('HGET', key('agent', name), 'kind') == 'human' then call('SADD', key('humans'), name) end
  end
end

local function event_of(seq)
  return cjson.decode(call('XRANGE', key('journal'), seq, seq)[1][2][2])
end

local function read_move(seq, moved)
  local event = event_of(moved)
  if event.task.move == 'claimed' then call('HINCRBY', key('message', seq), 'attempts', 1) end
  return event
end

-- Drops the oldest of a task's moves. Gives the number of deliveries in its event.
local function drop_move(seq)
  return #(read_move(seq, call('LPOP', key('moves', seq))).deliveries or {})
end

-- Gives the number of deliveries in the events that it read.
local function spell_out_moves(seq)
  local name, deliveries = key('moves', seq), 0
  for i, moved in ipairs(call('LRANGE', name, 0, -1)) do
    local event = read_move(seq, moved)
    call('LSET', name, i - 1, table.concat({ event.seq .. ((event.seq == tonumber(seq) or not event.message) and '!' or ''), event.at, event.by, event.task.state, event.task.move }, ':'))
    deliveries = deliveries + #(event.deliveries or {})
  end
  return deliveries
end

local function index_task(seq, m)
  local name = key('message', seq)
  local state, assignee = unpack(call('HMGET', name, 'task', 'assignee'))
  if state ~= 'submitted' and state ~= 'working' and state ~= 'input_required' then
    local ended = call('LINDEX', key('moves', seq), -1)
    if ended == seq then return end
    for _, list in ipairs((state == 'completed' or state == 'canceled') and { 'ended' } or { 'ended', 'failed' }) do
      call('ZADD', key('tasks', list), ended, seq)
      call('ZADD', key('tasks', list, m.from), ended, seq)
    end
    if assignee then call('ZADD', key('tasks', 'ended', assignee), ended, seq) end
    return
  end
  call('ZADD', key('tasks', 'open'), seq, seq)
  local place = string.format(' %d%014d', ({ urgent = 1, high = 2, low = 4 })[m.priority] or 3, seq)
  for _, agent in ipairs(assignee and {} or m.recipients or m.to) do
    local standing = call('HGET', name, '@' .. agent):match('^%l+:%l+:(%l+)')
    if standing == 'new' or standing == 'pending' then call('ZADD', key('ready', agent), 0, '*' .. place, 0, m.from .. place) end
  end
end

-- Gives the number of deliveries that it touched.
local function index_message(seq)
  local name, m = key('message', seq), event_of(seq).message
  local recipients, asker = m.recipients or m.to, nil
  if m.kind == 'task' then index_task(seq, m) end
  if m.parent then
    local kind, about = unpack(call('HMGET', key('message', m.parent), 'kind', 'about'))
    if about then
      call('ZADD', key('followups', about), seq, seq)
      call('HSET', name, 'follows', about)
    end
    if m.notice then call('HSET', key('message', m.parent), 'held', seq) end
    if m.notice and kind == 'task' then call('HSET', name, 'about', m.parent) end
  end
  local source = m.subject_from
  while source do
    call('HSET', key('message', source), 'held', seq)
    source = call('HGET', key('message', source), 'subject_from')
  end
  if m.parent and (m.wake or not m.notice) then
    local sender, kind, assignee = unpack(call('HMGET', key('message', m.parent), 'from', 'kind', 'assignee'))
    if kind == 'question' or kind == 'task' then asker = sender end
    if assignee and (m.notice == 'canceled' or m.notice == 'expired') then asker = '*' end
  end
  for field, value in pairs({ priority = m.priority, asker = asker, sent_at = m.sent_at }) do call('HSET', name, field, value) end
  if m.sent_at then call('SET', key('last_import'), seq) end
  local endings = (call('HGET', name, 'open') or 0) + (call('ZSCORE', key('awaiting', m.from), seq) and 1 or 0)
  if endings > 0 then call('HINCRBY', key('meta'), 'endings', endings) end
  for _, agent in ipairs(recipients) do
    if m.priority == 'urgent' or m.priority == 'high' or agent == asker or asker == '*' then
      local bucket, retracted = unpack(call('HMGET', name, '@' .. agent, 'retracted'))
      if not retracted and bucket:match('^%l+:unread:%l+:0') then
        call('ZADD', key('important', agent, m.priority == 'urgent' and 'urgent' or 'other'), seq, seq)
      end
    end
  end
  return #recipients + (m.kind == 'task' and spell_out_moves(seq) or 0)
end

-- Gives the last seq that it did, if there may be more.
local function index_messages(after)
  local done = 0
  -- Gives true once the step has done enough. One damaged event must not keep the whole journal shut. `verify` names it.
  local function did(action, seq)
    local ok, touched = pcall(action, seq)
    done = done + (ok and math.max(touched, 1) or 1)
    return done >= MOST
  end
  for _, seq in ipairs(call('ZRANGEBYSCORE', key('messages'), after + 1, '+inf', 'LIMIT', 0, MOST)) do
    while call('LLEN', key('moves', seq)) > 200 do
      if did(drop_move, seq) then return seq - 1 end
    end
    if did(index_message, seq) then return seq end
  end
end

-- The cursor is a seq once the messages have been begun.
return upgrade_to(2, function(cursor)
  if not tonumber(cursor) then
    if not move_expiries() then return 'expiries' end
    file_agents()
  end
  return index_messages(tonumber(cursor) or 0)
end)
