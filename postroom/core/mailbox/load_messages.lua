-- Reads messages as they stand now, for a view. Arguments: seqs, text (full, subject or none).
-- Result: for each seq that is a message, { seq, event, sum, state, text }.

local found = {}
for _, seq in ipairs(args.seqs) do
  local fields = call('HGETALL', key('message', seq))
  if #fields > 0 then
    local stored, sum = entry(seq)
    local state = table_of(fields)
    local text = args.text ~= 'none' and not state.retracted and text_of(seq, args.text == 'full') or nil
    if text and args.text == 'subject' then text = text:match('^%Z*') end
    found[#found + 1] = { seq = seq, event = stored, sum = sum, state = state, text = text }
  end
end
return found
