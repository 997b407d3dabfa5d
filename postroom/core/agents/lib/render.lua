-- An agent and its permissions, as answers show them.
--
-- @include agents/lib/presence.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/tables.lua

-- An agent as the roster shows it.
local function describe_agent(agent)
  local present, connected = presence(agent.name)
  return {
    name = agent.name, kind = agent.kind, overseer = agent.overseer, disabled = agent.disabled,
    created_at = tonumber(agent.created_at), presence = present, connected = connected,
    last_seen = (last_seen(agent.name)),
  }
end

local function grants_of(owner)
  local grants = {}
  for _, scope in ipairs({ 'read_inbox', 'reply', 'block' }) do grants[scope] = members(key('grant', scope, owner)) end
  return grants
end

-- What an agent has granted, and whose inboxes it may read.
local function permissions_of(owner)
  local permissions = grants_of(owner)
  permissions.readable = members(key('readable', owner))
  return permissions
end
