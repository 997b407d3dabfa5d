-- Lists a project's agents and the default project's humans, by name. Arguments: optional project, or `*` for all.
-- Bound: three commands for each agent, which is less than a broadcast.
--
-- @include agents/lib/agents.lua
-- @include agents/lib/names.lua
-- @include agents/lib/render.lua
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/tables.lua

local project, agents = listed_project(args.project), {}
local names = project and roster_of(project) or members(key('agents'))
if project and project ~= 'default' then
  if #names == 0 then refuse(404, 'unknown_project', 'The project ' .. project .. ' has no agents. Check its name, or list them all with `*`.') end
  table.sort(append(names, members(key('humans'))))
end
for i, name in ipairs(names) do agents[i] = describe_agent(load_agent(name)) end
return agents
