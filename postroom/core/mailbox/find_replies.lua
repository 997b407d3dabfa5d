-- One step of a walk down a tree of replies, oldest first, which stops at mail that the caller may not read.
-- Arguments: parents (the root, and the replies found so far), most (how many more to find), after (at first 0).
-- Result: seqs; and after, for the next step, unless the walk has ended.
-- Bound: 500 replies looked at, and fewer for a caller with over ten grants. It reads no event and no text.
--
-- @include agents/lib/caller.lua
-- @include cold/lib/sets.lua
-- @include journal/lib/base.lua
-- @include journal/lib/ranges.lua
-- @include mailbox/lib/access.lua

local scope, seqs, after = scope_of(caller), {}, args.after
-- Each parent's first reply that has not been looked at. A reply is younger than its parent, so none is passed over.
local waiting, replies = {}, {}

local function go_on(parent)
  replies[parent] = replies[parent] or merged({ linked_range('replies', parent) }, { after = after })
  waiting[parent] = replies[parent]()
end

local function parent_of_oldest()
  local best
  for parent, seq in pairs(waiting) do
    if not best or seq < waiting[best] then best = parent end
  end
  return best
end

for _, parent in ipairs(args.parents) do go_on(parent) end
for _ = 1, math.min(500, math.ceil(5000 / #scope.inboxes)) do
  local parent = parent_of_oldest()
  if not parent or #seqs == args.most then return { seqs = seqs } end
  after = waiting[parent]
  go_on(parent)
  if may_read(scope, after) then
    seqs[#seqs + 1] = after
    go_on(after)
  end
end
return { seqs = seqs, after = after }
