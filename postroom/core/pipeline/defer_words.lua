-- Decides which messages of a batch have their keywords written at once. Each sender has a share, unless it has mail in
-- the line already, and the rest of its mail joins the line. Arguments: seqs, share (in chunks), chunk_bytes.
-- Result: the seqs to write now.
-- Bound: the seqs given, which are 128 at most. It reads no text.
--
-- @include cold/lib/loans.lua
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include mailbox/lib/messages.lua
-- @include pipeline/lib/lines.lua

local at_once, used = {}, {}
borrow_all(args.seqs, STATE)
for _, seq in ipairs(args.seqs) do
  local sender, forwarded = message_fields(seq, 'from', 'forwards_size')
  local chunks = math.floor((text_size(seq) + (forwarded or 0)) / args.chunk_bytes) + 1
  -- A message with no state is damaged, which the write will say.
  if sender then used[sender] = (used[sender] or call('EXISTS', key('line', 'words', sender)) * args.share) + chunks end
  if sender and used[sender] > args.share then line_up('words', seq, chunks) else at_once[#at_once + 1] = seq end
end
return at_once
