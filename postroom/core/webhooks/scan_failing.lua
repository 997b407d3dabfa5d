-- One step of a scan of the webhooks that are failing. Arguments: cursor (at first '0').
-- Result: webhooks, of which some may have come before; and cursor, which is '0' again at the end.
-- Bound: about 100 webhooks.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include webhooks/lib/wakes.lua

local cursor, webhooks = unpack(call('SSCAN', key('failing'), args.cursor, 'COUNT', 100))
for i, id in ipairs(webhooks) do webhooks[i] = describe_webhook(id) end
return { webhooks = webhooks, cursor = cursor }
