-- Applies an event's `task`, `settled` and `closed` parts, and the rest of a `message` that is a task.
-- See journal/lib/commit.lua.
--
-- @include agents/lib/names.lua
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include mailbox/lib/apply.lua
-- @include mailbox/lib/deliveries.lua
-- @include mailbox/lib/messages.lua
-- @include pipeline/lib/deadlines.lua
-- @include work/lib/ready.lua

-- Moves a task from the queues in its field `queues` to those of the groups among `addresses`.
local function requeue(seq, queues, addresses)
  for group in (queues or ''):gmatch('%S+') do call('ZREM', key('queue', group), seq) end
  local groups = {}
  for _, address in ipairs(addresses) do groups[#groups + 1] = is_group(address) and address or nil end
  for _, group in ipairs(groups) do index(seq, 'queue', group) end
  if #groups == 0 then return call('HDEL', key('message', seq), 'queues') end
  call('HSET', key('message', seq), 'queues', table.concat(groups, ' '))
end

local function apply_new_task(m, seq)
  local name = key('message', seq)
  if m.groups then requeue(seq, nil, m.to) end
  index(seq, 'tasks', 'open')
  if m.lease_ms then call('HSET', name, 'lease_ms', m.lease_ms) end
  if not m.needs then return end
  call('HSET', name, 'needs', table.concat(m.needs, ' '))
  for _, needed in ipairs(m.needs) do index(seq, 'dependents', needed) end
  if m.blocked then
    -- Its sender may be told of each prerequisite, and its recipients that it is ready.
    call('HSET', name, 'blocked', #m.needs + 1)
    keep_room(#m.needs + 1)
  end
end

-- Starts or ends the lease of `holder`'s claim. `task` is an event's part, which has `lease_ms` if it starts one.
local function apply_lease(task, holder, event)
  local seq, leased = task.seq, key('leased', holder)
  if task.lease_ms then
    call('HSET', key('message', seq), 'claim_ms', task.lease_ms)
    call('ZADD', key('renewed'), event.at, seq)
    set_deadline('lapse', seq, event.at + task.lease_ms)
    if task.heartbeats then return end
    call('ZADD', leased, task.lease_ms, seq)
  else
    call('HDEL', key('message', seq), 'claim_ms')
    call('ZREM', key('renewed'), seq)
    clear_deadline('lapse', seq)
    if call('ZREM', leased, seq) == 0 then return end
  end
  local shortest = call('ZRANGE', leased, 0, 0, 'WITHSCORES')[2]
  if shortest then call('HSET', key('agent', holder), 'lease_ms', shortest) else call('HDEL', key('agent', holder), 'lease_ms') end
end

local function file_ended(task, sender, ended)
  local lists = { key('tasks', 'ended'), key('tasks', 'ended', sender), task.assignee and key('tasks', 'ended', task.assignee) or nil }
  if task.state ~= 'completed' and task.state ~= 'canceled' then
    lists = { key('tasks', 'failed'), key('tasks', 'failed', sender), unpack(lists) }
  end
  for _, list in ipairs(lists) do call('ZADD', list, ended, task.seq) end
end

local function apply_task(task, event)
  local seq, name, move, ended = task.seq, key('message', task.seq), task.move, not OPEN_TASK[task.state]
  local holder, leased, sender, priority, blocked, scheduled, queues =
    message_fields(seq, 'assignee', 'claim_ms', 'from', 'priority', 'blocked', 'scheduled', 'queues')
  call('HSET', name, 'task', task.state)
  if task.assignee then call('HSET', name, 'assignee', task.assignee) else call('HDEL', name, 'assignee') end
  if task.to then call('HSET', name, 'offered_to', cjson.encode(task.to)) end
  if task.to or (queues and ended) then requeue(seq, queues, task.to or {}) end
  if move == 'claimed' then
    call('HINCRBY', name, 'attempts', 1)
    call('HDEL', name, 'lost:' .. task.assignee)
    file_ready(task.assignee, seq, sender, priority, false)
    if task.lease_ms then apply_lease(task, task.assignee, event) end
  elseif holder and (ended or not task.assignee) then
    if leased then apply_lease(task, holder, event) end
    if not ended and may_claim(delivery(seq, holder)) then file_ready(holder, seq, sender, priority, true) end
    if move == 'lapsed' then call('HINCRBY', name, 'lapses', 1) end
    if move == 'lapsed' or move == 'taken_back' or move == 'handed_over' then call('HSET', name, 'lost:' .. holder, 1) end
  end
  if blocked and (ended or move == 'unblocked' or move == 'started') then end_delay(seq, 'blocked') end
  if ended then
    if scheduled then end_delay(seq, 'scheduled') end
    clear_deadline('expire', seq)
    call('ZREM', key('tasks', 'open'), seq)
    if move ~= 'imported' then file_ended(task, sender, event.seq) end
    if call('EXISTS', key('dependents', seq)) == 1 then set_deadline('dependents', seq, event.at) end
  end
  -- The history is kept here, since the event of a move may hold thousands of deliveries.
  local mark = (event.seq == seq or not event.message) and '!' or ''
  call('RPUSH', key('moves', seq), table.concat({ event.seq .. mark, event.at, task.by or event.by, task.state, move }, ':'))
  call('LTRIM', key('moves', seq), -200, -1)
  bump_version(seq, event)
end

-- `settled.through` is the last of the task's dependents that has been dealt with, if more are left.
local function apply_settled(settled, event)
  if settled.through then
    call('HSET', key('message', settled.seq), 'settled', settled.through)
    set_deadline('dependents', settled.seq, event.at)
  else
    clear_deadline('dependents', settled.seq)
  end
end

local function apply_closed(closed, event)
  call('HSET', key('message', closed.seq), 'closed_by', closed.by)
  end_delay(closed.seq, 'scheduled')
  bump_version(closed.seq, event)
end
