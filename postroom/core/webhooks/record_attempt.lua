-- Records an attempt to call a webhook, and sets its timer for the next. Arguments: id, digest; error, if it failed.
-- Bound: one webhook. Redis frees its lists of mail in the background.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include webhooks/lib/wakes.lua

local id, state = args.id, key('route', args.id)
if call('HGET', state, 'digest') ~= args.digest then return nil end
if args.error then
  local failures = call('HINCRBY', state, 'failures', 1)
  call('HSET', state, 'error', args.error, 'retry_at', now + math.min(250 * 2 ^ math.min(failures, 20), 600000))
  if failures >= FAILING_AFTER then call('SADD', key('failing'), id) end
else
  clear_failures(id)
  call('HDEL', state, 'digest')
  call('HSET', state, 'delivered_at', now)
  call('UNLINK', key('sending', id))
end
schedule(id)
