-- Reads agents for the graph. Arguments: names, or all. Those that it has not been given yet are added.

local names = args.all and members(key('agents')) or append(members(key('owed', 'agents')), args.names)
local agents = {}
for name in pairs(set_of(names)) do
  local agent = load_agent(name)
  if agent then agents[#agents + 1] = { id = name, kind = agent.kind } end
  if name == SYSTEM then agents[#agents + 1] = { id = name, kind = 'system' } end
end
return agents
