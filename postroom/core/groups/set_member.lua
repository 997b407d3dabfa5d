-- Adds an agent to a group, which the first call makes, or removes it. The group's tasks follow.
-- Arguments: group, agent, member, limits, invite_only, sends_per_minute, paused.
-- Result: group, and the progress of the plan that offers or withdraws the tasks; or only `paused`.
-- Bound: two events, the group's members, and a STEP of its tasks. The rest is a plan.
--
-- @include agents/lib/caller.lua
-- @include agents/lib/names.lua
-- @include groups/lib/members.lua
-- @include journal/lib/base.lua
-- @include journal/lib/commit.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/limits.lua
-- @include journal/lib/plans.lua
-- @include journal/lib/spare_room.lua
-- @include mailbox/lib/addresses.lua
-- @include mailbox/lib/rate.lua
-- @include work/lib/queues.lua

local group = args.member and stored_name(args.group) or known_group(args.group, 404)
local agent, by, exists = known_agent(args.agent), caller and caller.name or SYSTEM, call('ZSCORE', key('groups'), group)
local ordinary = caller and not caller.overseer

local function record_membership(name)
  local grant = { scope = 'read_inbox', group = group, agent = name, held = args.member }
  commit({ type = args.member and 'joined' or 'left', by = by, grant = grant })
end

local function add(names)
  if agent.disabled then refuse(409, 'recipient_disabled', agent.name .. ' is disabled and gets no new mail. Enable it first.') end
  -- Otherwise a group would be a way round a block, or round the need for an invitation.
  if ordinary then check_direct(by, agent.name, args.invite_only) end
  local size = call('SCARD', key('grant', 'read_inbox', group)) + #names
  check_limit(args.limits, 'max_group_members', size, 'The number of its members', 'Remove some first.')
  for _, name in ipairs(names) do
    check_limit(args.limits, 'max_groups', call('SCARD', key('joined', name)) + 1, 'The number of groups of ' .. name, 'Leave some first.')
  end
  check_rate(by, 'changes of groups')
  check_spare_room(EVENT_BYTES * (#names - 1) + (EVENT_BYTES / 2) * call('ZCARD', key('queue', group)))
  for _, name in ipairs(names) do record_membership(name) end
  count_send(by)
end

local changes = is_member(agent.name, group) ~= args.member
-- One who has left may say so again, as after a lost reply.
if exists and ordinary and not is_member(by, group) and (changes or agent.name ~= by) then
  refuse(403, 'not_member', 'Only its members, an overseer or the operator can change ' .. group .. '. Ask one of them.')
end
if changes and args.member then
  add((exists or not caller or agent.name == by) and { agent.name } or { by, agent.name })
elseif changes then
  record_membership(agent.name)
end

local result = begin_plan_if_needed(follow_plan(agent.name, by, { group }), follow_step)
if not result.paused then result.group = describe_group(group) end
return result
