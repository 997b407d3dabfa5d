-- Gives an agent a scope over the caller's mail, or takes it back. Arguments: scope, agent, held, paused.
-- Result: permissions, the caller's; and once a block is lifted, the progress of the plan that offers its groups' tasks.
-- Or only `paused`.
-- Bound: one event, four sets of names, each no longer than the roster, and a STEP of tasks. The rest is a plan.
--
-- @include agents/lib/caller.lua
-- @include agents/lib/grants.lua
-- @include agents/lib/names.lua
-- @include agents/lib/render.lua
-- @include journal/lib/base.lua
-- @include journal/lib/commit.lua
-- @include journal/lib/plans.lua
-- @include journal/lib/spare_room.lua
-- @include work/lib/queues.lua

local agent = known_agent(args.agent).name
if agent == caller.name then
  refuse(422, 'invalid_request', 'You need no permission over your own mail. Name another agent.')
end
if holds(agent, args.scope, caller.name) ~= args.held then
  if args.held then check_spare_room() end
  local grant = { scope = args.scope, agent = agent, held = args.held }
  commit({ type = args.held and 'granted' or 'revoked', by = caller.name, grant = grant })
end
local lifted = args.scope == 'block' and not args.held
local result = lifted and begin_plan_if_needed(follow_plan(caller.name, caller.name), follow_step) or {}
if not result.paused then result.permissions = permissions_of(caller.name) end
return result
