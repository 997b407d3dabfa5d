-- What a message's `deliver` deadline does. See pipeline/run_deadlines.lua.
--
-- @include agents/lib/grants.lua
-- @include agents/lib/names.lua
-- @include journal/lib/base.lua
-- @include journal/lib/events.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/tables.lua
-- @include mailbox/lib/addresses.lua
-- @include mailbox/lib/deliveries.lua
-- @include mailbox/lib/notices.lua
-- @include mailbox/lib/offers.lua
-- @include mailbox/lib/recipients.lua
-- @include work/lib/dependencies.lua
-- @include work/lib/tasks.lua

local function give_up_delivery(seq, m)
  local why = 'It was not delivered, since each of its recipients is now disabled or blocks your mail.'
  commit_with_notice({ type = 'undelivered', by = SYSTEM, offered = { seq = seq } }, seq, {
    to = { m.from }, state = 'undelivered', important = true, subject = 'Not delivered', text = why,
  })
  if m.kind == 'task' then end_task(message_state(seq), { by = SYSTEM, state = 'rejected', to = {} }) end
end

local function still_reached(names, sender)
  local kept = {}
  for _, agent in ipairs(names or {}) do
    if call('HGET', key('agent', agent), 'disabled') ~= '1' and not holds(sender, 'block', agent) then kept[#kept + 1] = agent end
  end
  return kept
end

local function deliver_due(seq)
  local m, waking = cjson.decode((entry(seq))).message, {}
  -- A group's members are those of this moment, since one who has left must get no more of its mail.
  local found = m.groups and audience(m.from, m.to, m.cc) or m
  local names, named = still_reached(found.recipients or m.to, m.from), set_of(found.named or m.to)
  for _, agent in ipairs(names) do waking[agent] = m.wake == 'all' or (m.wake == 'named' and named[agent]) or nil end
  work = work + 5
  local anyone = #names > 0
  for _, address in ipairs(m.to) do anyone = anyone or is_group(address) end
  if not anyone then return give_up_delivery(seq, m) end
  local answered = m.parent and delivery(m.parent, m.from)
  tell_of_results(seq, names)
  offer(seq, SYSTEM, names, {
    waking = waking, copied = still_reached(found.copied, m.from), groups = m.groups,
    also = answered and replied_to(m.parent, m.from, answered) or nil,
  })
end
