-- Lists some of the mail that the caller may read, newest first. Arguments: most; optional before.
-- Result: the seqs. It may give fewer than `most`, but gives none only at the end.
-- Bound: the scope's ranges, and 1,000 seqs, or fewer of a scope with over 100 ranges. It reads no event and no text.
--
-- @include agents/lib/caller.lua
-- @include journal/lib/base.lua
-- @include journal/lib/ranges.lua
-- @include mailbox/lib/access.lua
-- @include mailbox/lib/inbox.lua

local ranges = readable_ranges(scope_of(caller))
local most = math.min(args.most, 1000, math.ceil(100000 / #ranges))
return first(ranges, { newest_first = true, before = args.before }, most)
