-- Gives an agent a scope over the caller's mail, or takes it back. Arguments: scope, agent, held.
-- Result: the caller's permissions.
-- Bound: one event, and four sets of names, each no longer than the roster.
--
-- @include agents/lib/caller.lua
-- @include agents/lib/grants.lua
-- @include agents/lib/names.lua
-- @include agents/lib/render.lua
-- @include journal/lib/base.lua
-- @include journal/lib/commit.lua
-- @include journal/lib/spare_room.lua

local agent = known_agent(args.agent).name
if agent == caller.name then
  refuse(422, 'invalid_request', 'You need no permission over your own mail. Name another agent.')
end
if holds(agent, args.scope, caller.name) ~= args.held then
  if args.held then check_spare_room() end
  local grant = { scope = args.scope, agent = agent, held = args.held }
  commit({ type = args.held and 'granted' or 'revoked', by = caller.name, grant = grant })
end
return permissions_of(caller.name)
