-- Reads agents for the graph: all of them, or those named together with those that the graph still lacks.
-- Arguments: all, or names. Result: a list of { id, kind }.
--
-- @include agents/lib/agents.lua
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/tables.lua

local names = args.all and members(key('agents')) or append(members(key('owed', 'agents')), args.names or {})
local agents = {}
for name in pairs(set_of(names)) do
  local agent = load_agent(name)
  if agent then agents[#agents + 1] = { id = name, kind = agent.kind } end
  if name == SYSTEM then agents[#agents + 1] = { id = name, kind = 'system' } end
end
return agents
