-- Manages the caller's webhooks. Arguments: action (list, add, remove or resume), id; route, to add one.
-- Result: the webhooks, or the one.

local MOST = 20
local me, id = authenticate(), args.id

if args.action == 'list' then
  local routes = {}
  for i, each in ipairs(members(key('webhooks', me.name))) do routes[i] = describe_webhook(each) end
  return routes
end

if args.action == 'add' then
  if call('SCARD', key('webhooks', me.name)) >= MOST then
    refuse(422, 'limit_exceeded', 'An agent may have ' .. MOST .. ' webhooks. Delete one first.')
  end
  for i, name in ipairs(args.route.from or {}) do args.route.from[i] = resolve(name) end
  args.route.since = head
  commit({ type = 'webhook_added', by = me.name, webhook = { id = id, route = cjson.encode(args.route) } })
  return describe_webhook(id)
end

if not has(key('webhooks', me.name), id) then
  refuse(404, 'not_found', 'You have no webhook with this id. List your webhooks to see their ids.')
end
if args.action == 'resume' then
  clear_failures(id)
  call('HSET', key('route', id), 'retry_at', now)
  schedule(id)
  return describe_webhook(id)
end

local removed = describe_webhook(id)
commit({ type = 'webhook_removed', by = me.name, webhook = { id = id } })
clear_failures(id)
call('DEL', key('route', id), key('unsent', id), key('sending', id))
call('ZREM', key('due', 'wake'), id)
return removed
