-- Prepares an attempt, leaving out the mail that no longer wakes. Arguments: id, and new_digest (an id to use).
-- Result: route, digest, count, kinds and messages, or nothing if there is nothing to send now.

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

local owner, shown, count, kinds = load_agent(route.owner), {}, 0, {}
for _, seq in ipairs(call('ZRANGE', key('sending', id), 0, -1)) do
  local d = delivery(seq, owner.name)
  if not owner.disabled and is_waking(d, tonumber(seq), tonumber(owner.old_through) or 0) then
    count, kinds[d.kind] = count + 1, (kinds[d.kind] or 0) + 1
    if count <= 20 then shown[count] = tonumber(seq) end
  else
    call('ZREM', key('sending', id), seq)
  end
end
if count == 0 then
  call('HDEL', state, 'digest')
  return schedule(id)
end
return { route = route, digest = health.digest, count = count, kinds = kinds, messages = views(shown, scope_of(owner), {}) }
