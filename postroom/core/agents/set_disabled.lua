-- Disables or enables an agent, abandons the tasks of a disabled one, and offers an enabled one those of its groups.
-- Arguments: name, disabled, paused. Result: agent, and the progress of the plan that does so; or only `paused`.
-- Bound: a STEP of work, one task's deliveries more, and the agent's reservations. The rest is a plan.
--
-- @include agents/lib/agents.lua
-- @include agents/lib/names.lua
-- @include agents/lib/render.lua
-- @include journal/lib/base.lua
-- @include journal/lib/commit.lua
-- @include journal/lib/plans.lua
-- @include journal/lib/spare_room.lua
-- @include mailbox/lib/marking.lua
-- @include reservations/lib/freeing.lua
-- @include work/lib/queues.lua

local name = args.name
if known_agent(name).disabled ~= args.disabled then
  if not args.disabled then check_spare_room() end
  commit({ type = args.disabled and 'disabled' or 'enabled', agent = { name = name, disabled = args.disabled } })
  free_reservations_of('agent', name, 'disabled')
end
local plan = { does = 'mark', agent = name, disabled = true, mark = 'abandoned', among = 'tasks', through = head }
local result = args.disabled and begin_plan_if_needed(plan, mark_step) or begin_plan_if_needed(follow_plan(name, SYSTEM), follow_step)
if not result.paused then result.agent = describe_agent(load_agent(name)) end
return result
