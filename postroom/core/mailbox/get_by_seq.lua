-- Reads the messages that a view found, leaving out those that the caller may not read now. Arguments: seqs, full.
--
-- @include agents/lib/caller.lua
-- @include journal/lib/base.lua
-- @include mailbox/lib/access.lua
-- @include mailbox/lib/render.lua

local scope, allowed = scope_of(caller), {}
for _, seq in ipairs(args.seqs) do
  if may_read(scope, seq) then allowed[#allowed + 1] = seq end
end
return render_messages(allowed, scope, { full = args.full })
