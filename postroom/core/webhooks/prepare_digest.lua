-- Prepares an attempt to call a webhook, leaving out the mail that no longer wakes.
-- Arguments: id; new_digest, the id to use if a new digest is made.
-- Result: route, digest, count, kinds and messages (the urgent, then other important mail, then the rest, each oldest
-- first); or nothing, if there is nothing to send now.
--
-- @include agents/lib/agents.lua
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/tables.lua
-- @include mailbox/lib/access.lua
-- @include mailbox/lib/deliveries.lua
-- @include mailbox/lib/important.lua
-- @include mailbox/lib/inbox.lua
-- @include mailbox/lib/messages.lua
-- @include mailbox/lib/render.lua
-- @include webhooks/lib/wakes.lua

local SHOWN = 20
local id = args.id
local route, state = route_of(id), key('route', id)
if not route then return nil end

local health = hash(state)
if not health.digest and tonumber(health.window_ends or now + 1) <= now then
  call('RENAME', key('unsent', id), key('sending', id))
  call('HDEL', state, 'window_ends')
  call('HSET', state, 'digest', args.new_digest, 'retry_at', now)
  health.digest, health.retry_at = args.new_digest, now
end
if not health.digest or tonumber(health.retry_at) > now then return schedule(id) end

local owner, count, kinds = load_agent(route.owner), 0, {}
local urgent, important, rest = {}, {}, {}
for _, seq in ipairs(call('ZRANGE', key('sending', id), 0, -1)) do
  local d = delivery(seq, owner.name)
  if not owner.disabled and is_waking(d, tonumber(seq), tonumber(owner.old_through) or 0) then
    count, kinds[d.kind] = count + 1, (kinds[d.kind] or 0) + 1
    local priority, asker = message_fields(seq, 'priority', 'asker')
    local group = priority == 'urgent' and urgent or important_key(owner.name, priority, asker) and important or rest
    if #group < SHOWN then group[#group + 1] = tonumber(seq) end
  else
    call('ZREM', key('sending', id), seq)
  end
end
if count == 0 then
  call('HDEL', state, 'digest')
  return schedule(id)
end
local shown = { unpack(append(append(urgent, important), rest), 1, math.min(count, SHOWN)) }
return { route = route, digest = health.digest, count = count, kinds = kinds, messages = render_messages(shown, scope_of(owner), {}) }
