-- A task that is sent to a group lies in its queue until it ends, so that those who join later can claim it too.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/tables.lua
-- @include mailbox/lib/deliveries.lua
-- @include mailbox/lib/notices.lua
-- @include mailbox/lib/offers.lua
-- @include work/lib/dependencies.lua

-- Those of these members who have no part in a task yet, and can get its sender's mail.
local function not_yet_offered(seq, sender, names)
  local found = {}
  for _, name in ipairs(names) do
    local d = delivery(seq, name)
    if not d or is_copy(d) or d.standing == 'withdrawn' then found[#found + 1] = name end
  end
  work = work + #names / 4
  return reachable(found, sender)
end

-- Who has joined a task's groups since it was last offered. `task` is a message_state.
local function newcomers(task)
  local names = {}
  for group in (task.queues or ''):gmatch('%S+') do append(names, members(key('grant', 'read_inbox', group))) end
  return not_yet_offered(task.seq, task.from, names)
end

local function offer_to_newcomers(seq, by, names)
  tell_of_results(seq, names)
  offer(seq, by, names, { waking = set_of(names) })
end
