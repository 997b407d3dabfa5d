-- Starts work on a batch, and counts the attempt. Arguments: stage, lease.
-- Result: the events that the lease still holds, each { seq, event, sum }.
--
-- @include journal/lib/base.lua
-- @include journal/lib/events.lua
-- @include journal/lib/keys.lua
-- @include pipeline/lib/leases.lua

local events, seqs = {}, {}
for _, seq in ipairs(leased_seqs(args.stage, args.lease)) do
  if call('HINCRBY', key('attempts', args.stage), seq, 1) > MAX_ATTEMPTS then
    park(args.stage, seq, 'The worker died, or lost its lease, in each of ' .. MAX_ATTEMPTS .. ' attempts.')
  else
    local stored, sum = entry(seq)
    events[#events + 1], seqs[#seqs + 1] = { seq = seq, event = stored, sum = sum }, seq
  end
end
hold(args.stage, args.lease, seqs, 0)
return events
