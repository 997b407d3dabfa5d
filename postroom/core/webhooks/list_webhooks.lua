-- Lists the caller's webhooks.
-- Bound: an agent's 20 webhooks.
--
-- @include agents/lib/caller.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/tables.lua
-- @include webhooks/lib/wakes.lua

local webhooks = {}
for i, id in ipairs(members(key('webhooks', caller.name))) do webhooks[i] = describe_webhook(id) end
return webhooks
