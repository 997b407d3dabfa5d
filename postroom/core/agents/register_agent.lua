-- Adds an agent. Arguments: agent { name, kind, overseer, token }. Result: the agent.
-- Bound: one event.
--
-- @include agents/lib/agents.lua
-- @include agents/lib/render.lua
-- @include journal/lib/base.lua
-- @include journal/lib/commit.lua
-- @include journal/lib/spare_room.lua

local name = args.agent.name
if load_agent(name) then
  refuse(409, 'agent_exists', name .. ' is already registered. `postroom agent token ' .. name .. '` gives it a new token.')
end
check_spare_room()
commit({ type = 'registered', agent = args.agent })
return describe_agent(load_agent(name))
