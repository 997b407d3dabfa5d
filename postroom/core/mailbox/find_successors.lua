-- One step of a walk from some messages through all that supersedes them, which stops at mail that the caller may not read.
-- Arguments: waiting (the seqs to go on from), roots (those that the walk started from).
-- Result: found, a list of { successor, predecessor }; and waiting, for the next step.
-- Bound: a STEP of work, and one message's successors more.
--
-- @include agents/lib/caller.lua
-- @include journal/lib/base.lua
-- @include journal/lib/tables.lua
-- @include mailbox/lib/access.lua
-- @include mailbox/lib/successors.lua

local scope, waiting, roots, found = scope_of(caller), args.waiting, set_of(args.roots), {}
while #waiting > 0 and work < STEP do
  local seq = table.remove(waiting)
  for later in successors_of(seq, scope) do
    found[#found + 1] = { later, seq }
    if not roots[later] then waiting[#waiting + 1] = later end
  end
end
return { found = found, waiting = waiting }
