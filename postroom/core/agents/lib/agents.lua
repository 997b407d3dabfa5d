-- Looking an agent up by name.
--
-- @include journal/lib/keys.lua
-- @include journal/lib/tables.lua

local function load_agent(name)
  local agent = hash(key('agent', name))
  if not agent.kind then return nil end
  agent.name, agent.overseer, agent.disabled = name, agent.overseer == '1', agent.disabled == '1'
  return agent
end
