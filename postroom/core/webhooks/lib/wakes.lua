-- A webhook's progress. Its `route` is its URL, secret and filters. Waking mail gathers in `unsent` until the window
-- ends. It is then frozen as one digest in `sending`, which keeps its id through every retry.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/tables.lua
-- @include pipeline/lib/timers.lua

local FAILING_AFTER = 5

local function route_of(id)
  local owner, route = unpack(call('HMGET', key('webhook', id), 'owner', 'route'))
  if not owner then return nil end
  route = cjson.decode(route)
  route.owner = owner
  return route
end

-- Sets the route's timer: to the next attempt of its digest, or else to the end of its window.
local function schedule(id)
  local digest, retry_at, window_ends = unpack(call('HMGET', key('route', id), 'digest', 'retry_at', 'window_ends'))
  local due = digest and retry_at or window_ends
  if due then set_timer('wake', id, due) end
end

local function describe_webhook(id)
  local route, health = route_of(id), hash(key('route', id))
  route.id, route.secret, route.failures = id, nil, tonumber(health.failures) or 0
  route.state = route.failures >= FAILING_AFTER and 'failing' or route.failures > 0 and 'retrying' or 'ok'
  route.last_error, route.delivered_at = health.error, tonumber(health.delivered_at)
  route.retry_at = health.digest and route.failures > 0 and tonumber(health.retry_at) or nil
  return route
end

local function clear_failures(id)
  call('HDEL', key('route', id), 'failures', 'error')
  call('SREM', key('failing'), id)
end

-- Refuses an id that is not of this agent's webhooks. For the operator, `agent` is nil, and anyone's will do.
local function require_webhook(agent, id)
  if has(key('webhooks', agent and agent.name), id) then return end
  refuse(404, 'not_found', agent and 'You have no webhook with this id. List your webhooks to see their ids.'
    or 'No webhook has this id. It may have been removed. `postroom status` names those that are failing.')
end
