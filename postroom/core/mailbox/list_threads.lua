-- Sums up the newest messages that the caller may read in each of some threads. Arguments: threads, most (for each);
-- optional owner (whose deliveries count, by default the caller's), paused.
-- Result: threads, each { count, unread, asking, root }. `asking` says that the owner has a question in it to answer, and
-- `root` is the seq of the message that it is named after. Or only `paused`, to be called again with.
-- Bound: a STEP of work.
--
-- @include agents/lib/caller.lua
-- @include agents/lib/names.lua
-- @include journal/lib/base.lua
-- @include journal/lib/ranges.lua
-- @include journal/lib/tables.lua
-- @include mailbox/lib/access.lua
-- @include mailbox/lib/deliveries.lua
-- @include mailbox/lib/threads.lua

local scope, scan = scope_of(caller), args.paused or { place = 1, threads = {} }
local owner = args.owner and stored_name(args.owner) or caller.name
if not (scope.everything or set_of(scope.inboxes)[owner]) then refuse(403, 'not_granted', 'You may not read this mailbox.') end

for place = scan.place, #args.threads do
  local ranges, root = thread_ranges(args.threads[place], args.threads)
  local thread = scan.threads[place] or { count = 0, unread = 0, asking = false, root = root and may_read(scope, root) and root or nil }
  scan.place, scan.threads[place], work = place, thread, work + 2
  for seq in merged(ranges, { newest_first = true, before = scan.before }) do
    if thread.count == args.most then break end
    local d = delivery(seq, owner)
    if d or may_read(scope, seq) then thread.count = thread.count + 1 end
    if d and d.state == 'unread' and not d.archived then thread.unread = thread.unread + 1 end
    if d and d.kind == 'question' and is_open(d) then thread.asking = true end
    scan.before, work = seq, work + 1 / 2
    if work >= STEP then return { paused = scan } end
  end
  scan.before = nil
end
return { threads = scan.threads }
