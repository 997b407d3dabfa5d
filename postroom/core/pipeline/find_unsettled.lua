-- Finds the events that a stage has yet to finish. Arguments: stage, seqs. Result: those of the seqs.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include pipeline/lib/leases.lua

local group, seqs = group_of(args.stage) or { delivered = 0 }, {}
for _, seq in ipairs(args.seqs) do
  if seq > group.delivered or #call('XPENDING', key('journal'), args.stage, seq, seq, 1) > 0 then seqs[#seqs + 1] = seq end
end
return seqs
