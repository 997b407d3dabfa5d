-- Lists the agents, by name.
-- Bound: three commands for each agent, which is less than a broadcast.
--
-- @include agents/lib/agents.lua
-- @include agents/lib/render.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/tables.lua

local agents = {}
for i, name in ipairs(members(key('agents'))) do agents[i] = describe_agent(load_agent(name)) end
return agents
