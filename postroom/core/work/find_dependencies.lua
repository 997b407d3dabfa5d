-- A task's prerequisites and its oldest dependents, of those that the caller may read. Arguments: seq, most; optional paused.
-- Result: prerequisites and dependents, as seqs. Or only `paused`, to be called again with.
-- Bound: its prerequisites, and a STEP of its dependents.
--
-- @include agents/lib/caller.lua
-- @include cold/lib/loans.lua
-- @include cold/lib/sets.lua
-- @include journal/lib/base.lua
-- @include journal/lib/ranges.lua
-- @include mailbox/lib/access.lua
-- @include work/lib/dependencies.lua

local scope, scan, prerequisites = scope_of(caller), args.paused or { found = {} }, {}
for seq in merged({ linked_range('dependents', args.seq) }, { after = scan.after }) do
  if #scan.found == args.most then break end
  if may_read(scope, seq) then scan.found[#scan.found + 1] = seq end
  scan.after, work = seq, work + 1 / 2
  if work >= STEP then return { paused = scan } end
end
expect(needs_of(args.seq), STATE)
for _, seq in ipairs(needs_of(args.seq)) do prerequisites[#prerequisites + 1] = may_read(scope, seq) and seq or nil end
return { prerequisites = prerequisites, dependents = scan.found }
