-- Reads messages for a view, with no access check. Arguments: seqs; full, for the body as well as the subject.
-- Result: taken (how many of the seqs), and found: for each that is a message, what read_message gives, with seq and all
-- of its fields, and with `full`, what it has `forwarded`.
-- Bound: one portion, in which a delivery counts as 100 bytes. So 200 messages, 512 KiB or about 5,000 deliveries, and
-- one message more.
--
-- @include cold/lib/loans.lua
-- @include journal/lib/base.lua
-- @include journal/lib/portions.lua
-- @include mailbox/lib/forwards.lua
-- @include mailbox/lib/messages.lua

local messages = {}
expect(args.seqs, args.full and WHOLE or PREVIEW)
local taken = read_portion(args.seqs, function(seq)
  local fields = all_message_fields(seq)
  if not fields.from then return 0 end
  local found, forwards = read_message(seq, args.full)
  local bytes = 0
  if forwards and args.full then found.forwarded, bytes = read_forwarded(forwards, true) end
  bytes = bytes + #(found.event or '') + #(found.text or '') + #(found.listing or '')
  for _ in pairs(fields) do bytes = bytes + 100 end
  found.seq, found.fields = seq, fields
  if found.text and not args.full then found.text = found.text:match('^%Z*') end
  messages[#messages + 1] = found
  return bytes
end)
return { taken = taken, found = messages }
