-- A group's members are those who hold read_inbox on it.
--
-- @include agents/lib/grants.lua
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/tables.lua
-- @include mailbox/lib/messages.lua
-- @include work/lib/queues.lua

local function is_member(agent, group)
  return holds(agent, 'read_inbox', group)
end

local function describe_group(group)
  local names = members(key('grant', 'read_inbox', group))
  work = work + 1 + #names / 16
  return { address = group, members = names }
end

-- A step of the plan that offers a `group`'s unclaimed tasks to an `agent` who has joined it. See journal/lib/plans.lua.
local function offer_step(plan, progress)
  local queue = call('ZRANGEBYSCORE', key('queue', plan.group), (progress.after or 0) + 1, '+inf', 'LIMIT', 0, STEP)
  for _, seq in ipairs(queue) do
    seq = tonumber(seq)
    local sender, state, scheduled = message_fields(seq, 'from', 'task', 'scheduled')
    local names = state == 'submitted' and not scheduled and not_yet_offered(seq, sender, { plan.agent }) or {}
    if #names > 0 then offer_to_newcomers(seq, plan.by, names) end
    progress.after, work = seq, work + 1 + 5 * #names
    if work >= STEP then return false end
  end
  return #queue < STEP
end
