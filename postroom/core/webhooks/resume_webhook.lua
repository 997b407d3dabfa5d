-- Ends a webhook's back-off. Arguments: id. Result: the webhook.
-- Bound: one webhook.
--
-- @include agents/lib/caller.lua
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include webhooks/lib/wakes.lua

require_webhook(caller, args.id)
clear_failures(args.id)
call('HSET', key('route', args.id), 'retry_at', now)
schedule(args.id)
return describe_webhook(args.id)
