-- Moves some of the messages that a view has lost into the set of those that it is owed. Arguments: view.
-- Result: whether any may be left.
-- Bound: 2,000 seqs.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include pipeline/lib/losses.lua

local through = lost_through(args.view)
if through == 0 then return false end
local seqs = call('ZREVRANGEBYSCORE', key('messages'), through, 1, 'LIMIT', 0, 2000)
if #seqs > 0 then call('SADD', key('owed', args.view), unpack(seqs)) end
call('HSET', key('lost', args.view), 'through', (seqs[#seqs] or 1) - 1)
return #seqs > 0
