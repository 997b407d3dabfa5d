-- Reading and changing all the deliveries of one message.
--
-- @include agents/lib/names.lua
-- @include journal/lib/base.lua
-- @include mailbox/lib/deliveries.lua
-- @include mailbox/lib/messages.lua

-- A message's live state, with its deliveries by recipient and the recipients' names in order. It leaves out groups,
-- and unless `with_copies`, those who have it by `cc`, since they have no part in the work.
local function message_state(seq, with_copies)
  local state = { seq = seq, deliveries = {}, recipients = {} }
  for field, value in pairs(all_message_fields(seq)) do
    if field:sub(1, 1) == '@' then
      local name, d = field:sub(2), parse_bucket(value)
      if not is_group(name) and (with_copies or not is_copy(d)) then
        state.deliveries[name], state.recipients[#state.recipients + 1] = d, name
      end
      work = work + 1
    else
      state[field] = value
    end
  end
  table.sort(state.recipients)
  return state
end

-- Two common changes: the work is over for this recipient, and this recipient is working on it.
local CLOSED, TAKEN_UP = { standing = 'history' }, { state = 'read', standing = 'pending' }

-- The entries for an event's `deliveries`, from `decide(agent, delivery)`, which gives the fields to change.
-- `message` is a message_state.
local function changes_of(message, decide)
  local changes = {}
  for _, agent in ipairs(message.recipients) do
    local d = message.deliveries[agent]
    local changed = change(message.seq, agent, d, decide(agent, d) or {})
    if differs(d, changed) then changes[#changes + 1] = changed end
  end
  return changes
end
