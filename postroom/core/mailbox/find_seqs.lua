-- Looks messages up. Arguments: ids. Result: each one's seq, or 0.
--
-- @include journal/lib/base.lua
-- @include mailbox/lib/messages.lua

local seqs = {}
for i, id in ipairs(args.ids) do seqs[i] = id:sub(1, 8) == 'MESSAGE:' and seq_of(id) or 0 end
return seqs
