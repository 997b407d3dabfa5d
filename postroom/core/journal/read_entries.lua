-- Reads the record. Arguments: after, limit, max_bytes; optional through, only_events (see cold/lib/loans.lua).
-- Result: head, and entries, a list of { seq, event, sum, text, purged }.
-- Bound: `limit` events, or `max_bytes` of events and texts and one of each more.
--
-- @include cold/lib/loans.lua
-- @include journal/lib/base.lua
-- @include journal/lib/events.lua
-- @include mailbox/lib/messages.lua

local entries, bytes, seqs = {}, 0, {}
for seq = args.after + 1, math.min(args.through or head, head, args.after + args.limit) do seqs[#seqs + 1] = seq end
expect(seqs, WHOLE)
for _, seq in ipairs(seqs) do
  local stored, sum = entry(seq)
  local text = text_of(seq, true)
  local purged = not text and message_fields(seq, 'purged') and true or nil
  entries[#entries + 1] = { seq = seq, event = stored, sum = sum, text = text, purged = purged }
  bytes = bytes + #(stored or '') + #(text or '')
  if bytes > args.max_bytes then break end
end
return { entries = entries, head = head }
