-- The wake stage: adds mail that has just become new to each webhook that wants it, and sets that webhook's timer.
-- Arguments: mail, a list of { seq (the message's), event (the seq that made it new), at, agents }, each with
-- the message's sender, kind, thread and priority. Result: whether anyone has a webhook.
-- Bound: the 100 deliveries that the caller gives at most, each with its agent's 20 webhooks. It reads no event.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/tables.lua
-- @include mailbox/lib/deliveries.lua
-- @include mailbox/lib/freshness.lua
-- @include mailbox/lib/inbox.lua
-- @include mailbox/lib/priorities.lua
-- @include webhooks/lib/wakes.lua

local function wanted(route, mail)
  return mail.event > route.since
    and (not route.from or set_of(route.from)[mail.sender])
    and (not route.kinds or set_of(route.kinds)[mail.kind])
    and (not route.thread or route.thread == mail.thread)
    and reaches(mail.priority, route.min_priority)
end

local function gather(id, mail)
  -- The event may be of a time from which the clock has since stepped back.
  local seq, at, route = mail.seq, math.min(mail.at, now), route_of(id)
  local repeated = mail.event == seq and call('ZSCORE', key('sending', id), seq)
  if repeated or not wanted(route, mail) then return end
  if mail.priority == 'urgent' then call('HSET', key('route', id), 'retry_at', now) end
  call('ZADD', key('unsent', id), seq, seq)
  local ends = mail.priority == 'urgent' and at or at + route.window_ms
  call('HSET', key('route', id), 'window_ends', math.min(ends, tonumber(call('HGET', key('route', id), 'window_ends')) or ends))
  schedule(id)
end

if call('EXISTS', key('webhooks')) == 0 then return false end
for _, mail in ipairs(args.mail) do
  for _, agent in ipairs(mail.agents) do
    local ids = call('SMEMBERS', key('webhooks', agent))
    if #ids > 0 and is_waking(delivery(mail.seq, agent), mail.seq, old_through_of(agent)) then
      for _, id in ipairs(ids) do gather(id, mail) end
    end
  end
end
return true
