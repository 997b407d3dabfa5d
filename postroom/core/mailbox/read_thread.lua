-- The messages that the caller may read in a thread, oldest first. Arguments: thread, after.
-- Result: seqs, as text, since that is quicker to encode; and after, if there may be more. The first step also gives
-- root, the seq of the message that the thread is named after, and asking, the caller's open questions in it, newest first.
-- Bound: a STEP of work, or for an overseer 10,000 seqs; and the caller's newest 200 open questions.
--
-- @include agents/lib/caller.lua
-- @include cold/lib/loans.lua
-- @include cold/lib/sets.lua
-- @include journal/lib/base.lua
-- @include journal/lib/ranges.lua
-- @include mailbox/lib/access.lua
-- @include mailbox/lib/deliveries.lua
-- @include mailbox/lib/inbox.lua
-- @include mailbox/lib/threads.lua

local scope, index, result = scope_of(caller), thread_range(args.thread), {}

if args.after == 0 then
  local _, root = thread_ranges(args.thread)
  result.root, result.asking = root and may_read(scope, root) and root or nil, {}
  for _, seq in ipairs(first(inbox(caller.name, { kind = 'question', test = is_open }), { newest_first = true }, 200)) do
    if seq == root or lists(index, seq) then result.asking[#result.asking + 1] = seq end
  end
end

local has_old = index.reach > args.after
local most = scope.everything and not has_old and 10000 or STEP
local seqs = has_old and first({ index }, { after = args.after, level = scope.everything and 0 or STATE }, most)
  or call('ZRANGEBYSCORE', index.key, args.after + 1, '+inf', 'LIMIT', 0, most)
result.after = tonumber(seqs[most])
if not scope.everything then
  local readable = {}
  for _, seq in ipairs(seqs) do
    readable[#readable + 1], work = may_read(scope, seq) and seq or nil, work + 1 / 2
    if work >= STEP then
      result.after = tonumber(seq)
      break
    end
  end
  seqs = readable
end
result.seqs = table.concat(seqs, ' ')
return result
