-- Looks messages up. Arguments: ids. Result: each one's seq, or 0.
-- Bound: the ids given, which are a page of an audit: 2,000 at most.
--
-- @include journal/lib/base.lua
-- @include mailbox/lib/messages.lua

local seqs = {}
for i, id in ipairs(args.ids) do seqs[i] = id:sub(1, 8) == 'MESSAGE:' and seq_of(id, 0, args.ids) or 0 end
return seqs
