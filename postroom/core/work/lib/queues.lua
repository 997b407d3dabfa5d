-- A task that is sent to a group lies in its queue until it ends. It is offered to those who join, and withdrawn from
-- those who leave.
--
-- @include agents/lib/grants.lua
-- @include agents/lib/names.lua
-- @include journal/lib/base.lua
-- @include journal/lib/commit.lua
-- @include journal/lib/events.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/tables.lua
-- @include mailbox/lib/deliveries.lua
-- @include mailbox/lib/messages.lua
-- @include mailbox/lib/notices.lua
-- @include mailbox/lib/offers.lua
-- @include work/lib/dependencies.lua
-- @include work/lib/moves.lua

local function is_member(agent, group)
  return holds(agent, 'read_inbox', group)
end

-- Whether a recipient with this delivery, or one with none, has no part in a task and could be offered it.
local function has_no_part(d)
  return not d or is_copy(d) or d.standing == 'withdrawn'
end

-- The members of a task's groups who could be offered it. `task` is a message_state.
local function newcomers(task)
  local sets, names = {}, {}
  for group in task.queues:gmatch('%S+') do sets[#sets + 1] = key('grant', 'read_inbox', group) end
  for _, name in ipairs(call('SUNION', unpack(sets))) do
    names[#names + 1], work = has_no_part(task.deliveries[name]) and name or nil, work + 1 / 4
  end
  table.sort(names)
  return reachable(names, task.from)
end

local function offer_to_newcomers(seq, by, names)
  tell_of_results(seq, names)
  offer(seq, by, names, { waking = set_of(names) })
end

-- Whether none of the addresses of a task in a queue reaches this recipient any longer.
local function has_left(seq, agent)
  local offered_to = message_fields(seq, 'offered_to')
  for _, address in ipairs(offered_to and cjson.decode(offered_to) or event_at(seq).message.to) do
    work = work + 1 / 4
    local broadcast = address:sub(1, 1) == '*' and project_of(address) == project_of(agent)
    if address == agent or (is_group(address) and is_member(agent, address)) then return false end
    if broadcast and call('HGET', key('agent', agent), 'kind') == 'agent' then return false end
  end
  return true
end

-- Brings one task of a group's queue into line with whether an agent is a member.
local function follow_task(seq, plan, member)
  local agent, d = plan.agent, delivery(seq, plan.agent)
  local sender, state, scheduled, assignee = message_fields(seq, 'from', 'task', 'scheduled', 'assignee')
  work = work + 1
  if member and state == 'submitted' and not scheduled and has_no_part(d) and reachable({ agent }, sender)[1] then
    work = work + 5
    offer_to_newcomers(seq, plan.by, { agent })
  elseif not (member or has_no_part(d) or declined(d) or agent == assignee) and has_left(seq, agent) then
    work = work + 3
    commit({ type = 'withdrawn', by = plan.by, deliveries = { change(seq, agent, d, { standing = 'withdrawn' }) } })
  end
end

-- A step of the plan that does so for an `agent` and all the tasks of its `groups`. See journal/lib/plans.lua.
local function follow_step(plan, progress)
  for place = progress.place or 1, #plan.groups do
    local group = plan.groups[place]
    local member = is_member(plan.agent, group)
    local queue = call('ZRANGEBYSCORE', key('queue', group), (progress.after or 0) + 1, '+inf', 'LIMIT', 0, STEP)
    progress.place = place
    for _, seq in ipairs(queue) do
      progress.after = tonumber(seq)
      follow_task(progress.after, plan, member)
      if work >= STEP then return false end
    end
    progress.after = nil
  end
  return true
end

-- The plan for an agent that has joined or left these groups. With none named, it is for all of its groups, whose tasks
-- may have passed it by while it was disabled or blocked their senders.
local function follow_plan(agent, by, groups)
  return { does = 'follow', agent = agent, by = by, groups = groups or members(key('joined', agent)) }
end
