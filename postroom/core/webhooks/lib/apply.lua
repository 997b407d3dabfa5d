-- Applies an event's `webhook` part. See journal/lib/commit.lua.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua

local function apply_webhook(webhook, event)
  local command = webhook.route and 'SADD' or 'SREM'
  call(command, key('webhooks'), webhook.id)
  call(command, key('webhooks', webhook.owner or event.by), webhook.id)
  if webhook.route then
    call('HSET', key('webhook', webhook.id), 'owner', event.by, 'route', webhook.route)
  else
    call('DEL', key('webhook', webhook.id))
  end
end
