-- The agent or group that a name in a request means. A stored name is bare in the default project, and ends in @PROJECT
-- in any other.
--
-- @include agents/lib/agents.lua
-- @include agents/lib/caller.lua
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/tables.lua

-- A bare name, `*` or group is of the caller's project. Failing that, a bare name may be a human of the default project.
local function stored_name(name)
  if name == '@me' then
    return caller and caller.name or refuse(422, 'invalid_request', 'The operator has no mailbox. Name an agent in place of @me.')
  end
  if name:find('@', 1, true) then return name:match('^(.+)@default$') or name end
  if not (caller and caller.project) or name == SYSTEM then return name end
  if has(key('humans'), name) and not has(key('roster', caller.project), name) then return name end
  return name .. '@' .. caller.project
end

local function project_of(name)
  return name:match('@(.+)') or 'default'
end

local function is_group(name)
  return name:sub(1, 6) == 'group:'
end

-- The project that a list is of: the one asked for, or the caller's. Nil for all, as with `*` or for the operator.
local function listed_project(asked)
  if asked then return asked ~= '*' and asked or nil end
  return caller and project_of(caller.name)
end

-- The stored names of a project's agents, in order.
local function roster_of(project)
  local names = members(key('roster', project))
  for i, name in ipairs(project == 'default' and {} or names) do names[i] = name .. '@' .. project end
  return names
end

-- `name` is a stored name, of an agent or a group.
local function refuse_unknown(name, status)
  local group, known = is_group(name), call('ZRANGE', key('groups'), -1000, -1)
  refuse(status, group and 'unknown_group' or 'unknown_agent', 'No ' .. (group and 'group' or 'agent') .. ' is named ' .. name .. '.', {
    unknown = name, project = caller and caller.project,
    roster = group and known or append(known, members(key('agents'))),
  })
end

-- The agent that this name means. If there is none, the call is refused with `status`, by default 404.
local function known_agent(name, status)
  name = stored_name(name)
  return load_agent(name) or refuse_unknown(name, status or 404)
end

-- The stored name of the group at this address, which is refused with `status` if there is none.
local function known_group(address, status)
  local group = stored_name(address)
  return call('ZSCORE', key('groups'), group) and group or refuse_unknown(group, status)
end

-- The stored name that a filter means, or nil for no filter. An unknown name is refused.
local function resolve(name)
  return name and name ~= SYSTEM and known_agent(name, 422).name or name
end
