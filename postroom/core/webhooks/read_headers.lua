-- Reads the messages that a digest names. Arguments: owner, seqs (of mail that was delivered to the owner).
-- Result: taken (how many of the seqs), and found, what render_message gives for each.
-- Bound: one portion, so 512 KiB and one message's event more.
--
-- @include cold/lib/loans.lua
-- @include journal/lib/base.lua
-- @include journal/lib/portions.lua
-- @include mailbox/lib/render.lua

local messages = {}
expect(args.seqs, PREVIEW)
local taken = read_portion(args.seqs, function(seq)
  local shown = render_message(seq, { agent = args.owner, inboxes = { args.owner } }, {})
  messages[#messages + 1] = shown
  return #(shown.event or '') + #(shown.text or '')
end)
return { taken = taken, found = messages }
