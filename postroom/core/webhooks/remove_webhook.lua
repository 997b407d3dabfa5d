-- Removes a webhook, for its owner or the operator. Arguments: id. Result: the webhook as it was.
-- Bound: one webhook. Redis frees its lists of mail in the background.
--
-- @include agents/lib/caller.lua
-- @include journal/lib/base.lua
-- @include journal/lib/commit.lua
-- @include journal/lib/keys.lua
-- @include pipeline/lib/timers.lua
-- @include webhooks/lib/wakes.lua

local id = args.id
require_webhook(caller, id)
local removed = describe_webhook(id)
commit({ type = 'webhook_removed', by = caller and caller.name or SYSTEM, webhook = { id = id, owner = removed.owner } })
clear_failures(id)
call('UNLINK', key('route', id), key('unsent', id), key('sending', id))
clear_timer('wake', id)
return removed
