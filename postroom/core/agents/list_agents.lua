-- Lists the agents, for the operator or any agent.

if not args.operator then authenticate() end
local agents = {}
for i, name in ipairs(members(key('agents'))) do agents[i] = describe_agent(load_agent(name)) end
return agents
