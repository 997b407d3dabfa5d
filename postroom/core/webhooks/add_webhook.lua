-- Adds a webhook of the caller's. Arguments: id, route. Result: the webhook.
-- Bound: one webhook, whose `from` has at most POSTROOM_MAX_RECIPIENTS names.
--
-- @include agents/lib/caller.lua
-- @include agents/lib/names.lua
-- @include journal/lib/base.lua
-- @include journal/lib/commit.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/spare_room.lua
-- @include webhooks/lib/wakes.lua

local MOST = 20
if call('SCARD', key('webhooks', caller.name)) >= MOST then
  refuse(422, 'limit_exceeded', 'An agent may have ' .. MOST .. ' webhooks. Delete one first.')
end
for i, name in ipairs(args.route.from or {}) do args.route.from[i] = resolve(name) end
args.route.since = head
local route = cjson.encode(args.route)
check_spare_room(2 * #route)
commit({ type = 'webhook_added', by = caller.name, webhook = { id = args.id, route = route } })
return describe_webhook(args.id)
