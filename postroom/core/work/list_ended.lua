-- The tasks that have ended lately, the latest first: everyone's for an overseer, and else those that the caller sent or held.
-- Arguments: within_ms, limit, unsettled; optional paused. With `unsettled`, only the failures that it is in charge of,
-- and has neither dismissed nor replaced.
-- Result: seqs. Or only `paused`, to be called again with.
-- Bound: a STEP of work.
--
-- @include agents/lib/caller.lua
-- @include cold/lib/loans.lua
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/ranges.lua
-- @include mailbox/lib/access.lua
-- @include mailbox/lib/messages.lua
-- @include mailbox/lib/successors.lua
-- @include work/lib/columns.lua

local scope = scope_of(caller)
local index = { key = key('tasks', args.unsettled and 'failed' or 'ended', not scope.everything and caller.name or nil), scored = true }
local scan = args.paused or { seqs = {}, before = head + 1, after = ended_since(index, began - args.within_ms) }

local function is_wanted(seq)
  if not args.unsettled then return true end
  local superseded, retracted = message_fields(seq, 'superseded', 'retracted')
  return not (retracted or (superseded and successors_of(seq, scope)()))
end

for seq, ended in merged({ index }, { newest_first = true, after = scan.after, before = scan.before }) do
  local dismissed = args.unsettled and call('ZSCORE', key('dismissed', caller.name), seq)
  if not dismissed and is_wanted(seq) then scan.seqs[#scan.seqs + 1] = seq end
  if #scan.seqs == args.limit then break end
  scan.before, work = ended, work + (dismissed and 1 / 2 or 1)
  if work >= STEP then return { paused = scan } end
end
return { seqs = scan.seqs }
