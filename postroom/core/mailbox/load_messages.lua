-- Reads messages for a view, with no access check. Arguments: seqs; full, for the body as well as the subject.
-- Result: for each seq that is a message, what read_message gives, with seq and all of its fields.
--
-- @include journal/lib/base.lua
-- @include mailbox/lib/messages.lua

local messages = {}
for _, seq in ipairs(args.seqs) do
  local fields = all_message_fields(seq)
  if fields.from then
    local found = read_message(seq, args.full)
    found.seq, found.fields = seq, fields
    if found.text and not args.full then found.text = found.text:match('^%Z*') end
    messages[#messages + 1] = found
  end
end
return messages
