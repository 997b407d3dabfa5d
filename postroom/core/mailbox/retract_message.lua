-- Retracts a message, for its sender. With `purge`, for the operator, it also deletes the text.
-- Arguments: id, purge, sends_per_minute. Result: id, seq, purged; had_attachments, if it did; in_database, if that may hold its text.
-- Bound: one message's deliveries, forwards and attachments, and its notice.
--
-- @include agents/lib/caller.lua
-- @include journal/lib/base.lua
-- @include journal/lib/events.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/tables.lua
-- @include mailbox/lib/access.lua
-- @include mailbox/lib/deliveries.lua
-- @include mailbox/lib/messages.lua
-- @include mailbox/lib/rate.lua
-- @include mailbox/lib/recipients.lua
-- @include mailbox/lib/retracting.lua
-- @include work/lib/tasks.lua

local seq, by
if args.purge then
  seq, by = seq_of(args.id) or refuse(404, 'not_found', NO_SUCH_MESSAGE), SYSTEM
else
  by = caller.name
  seq = readable_seq(scope_of(caller), args.id)
end
local message, id = message_state(seq, true), tonumber(args.id) and event_at(seq).message.id or args.id
if not args.purge and by ~= message.from then refuse(403, 'not_sender', 'Only its sender can retract a message.') end

local event = retraction_of(message, by, args.purge)
if OPEN_TASK[message.task] then
  local to = append({ message.from }, message.assignee and { message.assignee } or open_recipients(message, true))
  end_task(message, { by = by, state = 'canceled', to = to, event = event })
  if caller then count_send(by) end
else
  commit_retraction(message, event)
end
return {
  id = id, seq = seq, purged = args.purge or message.purged ~= nil, had_attachments = message.listing and true,
  in_database = call('ZSCORE', key('purging'), seq) and true or nil,
}
