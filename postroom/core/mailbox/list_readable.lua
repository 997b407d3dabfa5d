-- Lists some of the mail that the caller may read, newest first. Arguments: most; optional before.
-- Result: seqs; and before, to go on from, if the step ended first. That may be the seq of unreadable mail.
-- Bound: it opens up to 2,000 ranges, and looks at a STEP of messages. It reads no event and no text.
--
-- @include agents/lib/caller.lua
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/ranges.lua
-- @include mailbox/lib/access.lua
-- @include mailbox/lib/inbox.lua

local scope, seqs = scope_of(caller), {}
local ranges = readable_ranges(scope)
local newest = merged(ranges or { { key = key('messages') } }, { newest_first = true, before = args.before, most = math.min(args.most, STEP), level = ranges and 0 })
local pause_at = work + STEP
for seq in newest do
  if ranges or may_read(scope, seq) then seqs[#seqs + 1] = seq end
  work = work + 1 / 4
  if #seqs == args.most then break end
  if work >= pause_at then return { seqs = seqs, before = seq } end
end
return { seqs = seqs }
