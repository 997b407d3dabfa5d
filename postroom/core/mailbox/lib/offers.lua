-- An offer makes a message new to some agents, later than it was sent: when it falls due, when its prerequisites are
-- completed, or when a task comes back. It is an event of its own, since its seq is the message's place in the order of
-- arrival, and a notice in the same event would have the same place.
--
-- @include journal/lib/commit.lua
-- @include mailbox/lib/deliveries.lua
-- @include mailbox/lib/messages.lua

-- `waking` is the set of those of `names` whom it must wake, if it did not before. `also` is one more change of a delivery.
local function offer(seq, by, names, waking, also)
  local event = { type = 'offered', by = by, offered = { seq = seq }, deliveries = {} }
  local standing = message_fields(seq, 'blocked') and 'blocked' or 'late'
  for i, agent in ipairs(names) do
    event.deliveries[i] = { seq = seq, agent = agent, state = 'unread', standing = standing, wakes = waking and waking[agent] }
    -- Only an offer that names whom to wake can add a recipient.
    if waking and not event.offered.reached and not delivery(seq, agent) then event.offered.reached = true end
  end
  event.deliveries[#names + 1] = also
  if #names > 0 then commit(event) end
end
