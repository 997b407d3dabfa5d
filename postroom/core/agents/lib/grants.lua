-- The permissions that agents hold over each other's mail.
--
-- @include journal/lib/keys.lua
-- @include journal/lib/tables.lua

local function holds(agent, scope, owner)
  return has(key('grant', scope, owner), agent)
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
