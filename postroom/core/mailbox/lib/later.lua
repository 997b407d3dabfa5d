-- What a message's `deliver` deadline does. See pipeline/run_deadlines.lua.
--
-- @include agents/lib/grants.lua
-- @include journal/lib/base.lua
-- @include journal/lib/events.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/tables.lua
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

local function deliver_due(seq)
  local m, names, waking = cjson.decode((entry(seq))).message, {}, {}
  local named = set_of(m.to)
  for _, agent in ipairs(m.recipients or m.to) do
    if call('HGET', key('agent', agent), 'disabled') ~= '1' and not holds(m.from, 'block', agent) then
      names[#names + 1], waking[agent] = agent, m.wake == 'all' or (m.wake == 'named' and named[agent]) or nil
    end
  end
  work = work + 5
  if #names == 0 then return give_up_delivery(seq, m) end
  local answered = m.parent and delivery(m.parent, m.from)
  tell_of_results(seq, names)
  offer(seq, SYSTEM, names, waking, answered and replied_to(m.parent, m.from, answered) or nil)
end
