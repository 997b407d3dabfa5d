-- One step of preparing an attempt to call a webhook. It counts a part of the digest's mail, and leaves out what no
-- longer wakes. Arguments: id; digest, the id to use if a new digest is made; and for a later step the digest and the
-- `after` that the last one gave.
-- Result: route, digest; this part's kinds (a count of each), and its first 20 seqs in each of three groups: the urgent,
-- other important mail, and the rest; after, if there is more. Or nothing, if there is nothing to send now.
-- Bound: 1,000 deliveries. It reads no event and no text.
--
-- @include agents/lib/agents.lua
-- @include cold/lib/loans.lua
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/tables.lua
-- @include mailbox/lib/deliveries.lua
-- @include mailbox/lib/important.lua
-- @include mailbox/lib/inbox.lua
-- @include mailbox/lib/messages.lua
-- @include webhooks/lib/wakes.lua

local SHOWN, MOST = 20, 1000
local id = args.id
local route, state = route_of(id), key('route', id)
if not route then return nil end

local health = hash(state)
if args.after and health.digest ~= args.digest then return schedule(id) end
if not health.digest and tonumber(health.window_ends or now + 1) <= now then
  call('RENAME', key('unsent', id), key('sending', id))
  call('HDEL', state, 'window_ends')
  call('HSET', state, 'digest', args.digest, 'retry_at', now)
  health.digest, health.retry_at = args.digest, now
end
if not health.digest or tonumber(health.retry_at) > now then return schedule(id) end

local owner, kinds = load_agent(route.owner), {}
local urgent, important, rest = {}, {}, {}
local seqs = call('ZRANGEBYSCORE', key('sending', id), (args.after or 0) + 1, '+inf', 'LIMIT', 0, MOST)
expect(seqs, STATE)
for _, seq in ipairs(seqs) do
  local d = delivery(seq, owner.name)
  if not owner.disabled and is_waking(d, tonumber(seq), tonumber(owner.old_through) or 0) then
    kinds[d.kind] = (kinds[d.kind] or 0) + 1
    local priority, asker = message_fields(seq, 'priority', 'asker')
    local group = priority == 'urgent' and urgent or important_key(owner.name, priority, asker) and important or rest
    if #group < SHOWN then group[#group + 1] = tonumber(seq) end
  else
    call('ZREM', key('sending', id), seq)
  end
end
if call('EXISTS', key('sending', id)) == 0 then
  call('HDEL', state, 'digest')
  return schedule(id)
end
return { route = route, digest = health.digest, kinds = kinds, groups = { urgent, important, rest }, after = tonumber(seqs[MOST]) }
