-- The messages that the caller may read in some threads. Arguments: threads; optional most (for each), owner (whose
-- deliveries count, by default the caller's), and before, to go on in the first thread from where a step left off.
-- Result: threads, each { seqs (newest first), unread, asking, root }; and before, if the last of them is unfinished.
-- `asking` is the seqs of the questions that the owner has yet to answer, and `root` that of the thread's namesake.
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

local scope, found = scope_of(caller), {}
local owner = args.owner and stored_name(args.owner) or caller.name
if not (scope.everything or set_of(scope.inboxes)[owner]) then refuse(403, 'not_granted', 'You may not read this mailbox.') end

for i, name in ipairs(args.threads) do
  local ranges, root = thread_ranges(name)
  local thread = { seqs = {}, unread = 0, asking = {}, root = root and may_read(scope, root) and root or nil }
  found[i], work = thread, work + 2
  for seq in merged(ranges, { newest_first = true, before = i == 1 and args.before or nil }) do
    if #thread.seqs == args.most then break end
    if work >= STEP then return { threads = found, before = seq + 1 } end
    local d = delivery(seq, owner)
    if d or scope.everything or may_read(scope, seq) then thread.seqs[#thread.seqs + 1] = seq end
    if d and d.state == 'unread' and not d.archived then thread.unread = thread.unread + 1 end
    if d and d.kind == 'question' and is_open(d) then thread.asking[#thread.asking + 1] = seq end
    work = work + 1 / 2
  end
end
return { threads = found }
