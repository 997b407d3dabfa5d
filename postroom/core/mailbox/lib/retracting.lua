-- The event that retracts a message, or purges it. `message` is a message_state, with its copies.
--
-- @include journal/lib/commit.lua
-- @include journal/lib/events.lua
-- @include mailbox/lib/messages.lua
-- @include mailbox/lib/recipients.lua

-- It has only the parts for what has not been done yet.
local function retraction_of(message, by, purge)
  local seq = message.seq
  local purged = purge and not message.purged and seq or nil
  local event = { type = purged and 'purged' or 'retracted', by = by, purged = purged }
  if not message.retracted then
    local forwards = later_messages(seq, 'forwards')
    event.retracted, event.forwards = seq, #forwards > 0 and forwards or nil
  end
  if purged and message.listing then event.upload = { released = cjson.decode((entry(seq))).message.uploads } end
  return event
end

-- For any message but an open task. Gives the event's seq, or nil if there was nothing left to do.
local function commit_retraction(message, event)
  if not (event.retracted or event.purged) then return nil end
  event.deliveries = changes_of(message, function() return CLOSED end)
  return commit(event)
end
