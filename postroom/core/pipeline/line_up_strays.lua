-- Puts in the backfill's line those of the index's unembedded messages that the journal takes for done.
-- Arguments: unembedded, a list of { seq, chunks }.
-- Bound: the messages given, which are 128 at most.
--
-- @include cold/lib/loans.lua
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/tables.lua
-- @include mailbox/lib/messages.lua
-- @include pipeline/lib/lines.lua

local seqs = {}
for i, waiting in ipairs(args.unembedded) do seqs[i] = waiting[1] end
borrow_all(seqs, STATE)
for _, waiting in ipairs(args.unembedded) do
  local seq, chunks = unpack(waiting)
  local is_known = has(key('owed', 'index'), seq) or is_in_line('failed', seq)
  for _, line in ipairs(LINES) do is_known = is_known or is_in_line(line, seq) end
  if not is_known and message_fields(seq, 'from') then line_up('backfill', seq, chunks) end
end
return nil
