-- How many questions and tasks wait for the caller. Result: count, and newest, the seq of the last to have asked.
-- Bound: the caller's buckets, the newest 200 of its open tasks, and as many of its own open requests.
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
-- A task that needs input waits for its sender, and not for its holder.
for _, seq in ipairs(first(inbox(caller.name, { kind = 'task', test = is_open }), { newest_first = true }, 200)) do
  if message_fields(seq, 'task') == 'input_required' then count = count - 1 end
end
for _, seq in ipairs(call('ZRANGE', key('awaiting', caller.name), -200, -1)) do
  if message_fields(seq, 'task') == 'input_required' then count, newest = count + 1, math.max(newest, last_move_of(seq)) end
end
return { count = count, newest = newest }
