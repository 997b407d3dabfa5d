-- Finds the events that a stage has yet to finish. Arguments: stage, seqs. Result: those of the seqs.
-- Bound: the seqs given, which are a job's page of at most 200. It reads no event.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include pipeline/lib/leases.lua
-- @include pipeline/lib/retried.lua

local group, retried, seqs = group_of(args.stage) or { delivered = 0 }, retried_keys(args.stage), {}
for _, seq in ipairs(args.seqs) do
  local waits = seq > group.delivered or #call('XPENDING', key('journal'), args.stage, seq, seq, 1) > 0
  for _, name in ipairs(retried) do waits = waits or call('HEXISTS', name, seq) == 1 end
  if waits then seqs[#seqs + 1] = seq end
end
return seqs
