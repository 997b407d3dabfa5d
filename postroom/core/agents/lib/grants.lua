-- The permissions that agents hold over each other's mail.
--
-- @include journal/lib/keys.lua
-- @include journal/lib/tables.lua

local function holds(agent, scope, owner)
  return has(key('grant', scope, owner), agent)
end
