-- Reads the caller's grants, after giving or taking one if asked. Arguments: optional scope, agent and held.

local me = authenticate()
if args.scope then
  if args.agent == me.name or args.agent == '@me' then
    refuse(422, 'invalid_request', 'You need no permission over your own mail. Name another agent.')
  end
  known_agent(args.agent)
  if holds(args.agent, args.scope, me.name) ~= args.held then
    local grant = { scope = args.scope, agent = args.agent, held = args.held }
    commit({ type = args.held and 'granted' or 'revoked', by = me.name, grant = grant })
  end
end
local grants = grants_of(me.name)
grants.readable = members(key('readable', me.name))
return grants
