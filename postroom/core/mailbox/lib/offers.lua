-- An offer makes a message new to some agents, later than it was sent: when it falls due, when its prerequisites are
-- completed, when a task comes back, or when one joins its group. It is an event of its own, since its seq is the
-- message's place in the order of arrival, and a notice in the same event would have the same place.
--
-- @include journal/lib/commit.lua
-- @include mailbox/lib/deliveries.lua
-- @include mailbox/lib/messages.lua

-- `adding` is for an offer that may add recipients. It has `waking`, the set of those of `names` whom it must wake, and
-- may have `copied` and `groups`, as `audience` gives them, and `also`, one more change of a delivery.
local function offer(seq, by, names, adding)
  local event, changes = { type = 'offered', by = by, offered = { seq = seq } }, {}
  local kind, blocked = message_fields(seq, 'kind', 'blocked')
  for i, agent in ipairs(names) do
    changes[i] = { seq = seq, agent = agent, state = 'unread', standing = blocked and 'blocked' or 'late' }
    if adding then
      local d = delivery(seq, agent)
      changes[i].wakes, changes[i].kind = adding.waking[agent], d and is_copy(d) and kind or nil
      if not d then event.offered.reached = true end
    end
  end
  if adding then
    for _, agent in ipairs(adding.copied or {}) do
      changes[#changes + 1] = { seq = seq, agent = agent, state = 'unread', standing = 'late', kind = COPY .. kind }
      event.offered.reached = true
    end
    for _, group in ipairs(adding.groups or {}) do
      changes[#changes + 1] = { seq = seq, agent = group, state = 'read', standing = 'history' }
      if not delivery(seq, group) then event.offered.reached = true end
    end
    changes[#changes + 1] = adding.also
  end
  event.deliveries = changes
  if #changes > 0 then commit(event) end
end
