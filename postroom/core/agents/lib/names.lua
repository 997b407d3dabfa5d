-- The agent that a name in a request means.
--
-- @include agents/lib/agents.lua
-- @include agents/lib/caller.lua
-- @include journal/lib/base.lua

-- The agent of this name. If there is none, the call is refused with `status`, by default 404.
local function known_agent(name, status)
  return load_agent(name) or refuse_unknown(name, status or 404)
end

-- The name that a filter means: the caller's for `@me`, and nil for no filter. An unknown name is refused.
local function resolve(name)
  if name == '@me' then return caller.name end
  return name and name ~= SYSTEM and known_agent(name, 422).name or name
end
