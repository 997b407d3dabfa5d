-- Important mail is unread, unarchived, not blocked and not retracted, and is urgent or high or answers or ends its
-- recipient's own work. Each agent has two indexes of it, so that the urgent mail can be read first. apply.lua keeps them.
--
-- @include journal/lib/keys.lua

-- The index in which a message belongs while this recipient has not dealt with it, or nil if it is not important.
-- `priority` and `asker` are the message's fields.
local function important_key(agent, priority, asker)
  if priority == 'urgent' then return key('important', agent, 'urgent') end
  if priority == 'high' or asker == agent or asker == '*' then return key('important', agent, 'other') end
end
