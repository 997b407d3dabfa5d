-- Reads the messages that an earlier script left for later. Arguments: messages, as `render_some` left them.
-- Result: those that the caller may still read, again as `render_some` gives them.
-- Bound: a STEP of work, and one message more.
--
-- @include agents/lib/caller.lua
-- @include cold/lib/loans.lua
-- @include journal/lib/base.lua
-- @include mailbox/lib/access.lua
-- @include mailbox/lib/render.lua

local scope, shown, seqs = scope_or_all(caller), {}, {}
for i, left in ipairs(args.messages) do seqs[i] = left.seq end
expect(seqs, seqs[1] and args.messages[1].later.full and WHOLE or PREVIEW)
if caller then caller.counts_as_seen = false end
for _, left in ipairs(args.messages) do
  if work >= STEP then
    shown[#shown + 1] = left
  elseif may_read(scope, left.seq) then
    shown[#shown + 1] = render_message(left.seq, scope, left.later)
  end
end
return shown
