-- Reads the record. Arguments: after, through, limit, max_bytes.
-- Result: head, and entries, a list of { seq, event, sum, text, purged }.

local entries, bytes = {}, 0
for seq = args.after + 1, math.min(args.through or head, head, args.after + args.limit) do
  local stored, sum = entry(seq)
  local text = call('GET', key('text', seq)) or nil
  local purged = not text and call('HEXISTS', key('message', seq), 'purged') == 1 or nil
  entries[#entries + 1] = { seq = seq, event = stored, sum = sum, text = text, purged = purged }
  bytes = bytes + #(stored or '') + #(text or '')
  if bytes > args.max_bytes then break end
end
return { entries = entries, head = head }
