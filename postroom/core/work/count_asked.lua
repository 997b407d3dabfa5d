-- How many questions and tasks wait for the caller. Result: count, and newest, the seq of the last to have asked.
-- Bound: the caller's buckets, and the newest 200 of its own open requests.
--
-- @include agents/lib/caller.lua
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/ranges.lua
-- @include mailbox/lib/deliveries.lua
-- @include mailbox/lib/inbox.lua
-- @include mailbox/lib/messages.lua

local ranges = inbox(caller.name, { test = function(d) return is_open(d) and d.standing ~= 'blocked' end })
local count, newest = size(ranges), first(ranges, { newest_first = true }, 1)[1] or 0
for _, seq in ipairs(call('ZRANGE', key('awaiting', caller.name), -200, -1)) do
  local state, assignee = message_fields(seq, 'task', 'assignee')
  if state == 'input_required' and assignee ~= caller.name then count, newest = count + 1, math.max(newest, last_move_of(seq)) end
end
return { count = count, newest = newest }
