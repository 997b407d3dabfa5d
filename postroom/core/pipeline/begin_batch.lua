-- Starts work on a batch, and counts the attempt. Arguments: stage, lease, worker (new at each start of a process).
-- Result: the events that the lease still holds, each { seq, event, sum }.
-- Bound: one portion of events, so 512 KiB and one event more. The rest of the lease is handed back, unattempted.
--
-- @include journal/lib/base.lua
-- @include journal/lib/events.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/portions.lua
-- @include pipeline/lib/leases.lua

-- An attempt that was never settled looks like a crash. But a worker that is back for the same event has not crashed:
-- it lost the journal, or its lease. Its new attempt takes the place of that one.
local function count_attempt(seq)
  local workers = call('HGET', key('begun', args.stage), seq) or ''
  if workers:find(args.worker, 1, true) then return attempts_of(args.stage, seq) end
  call('HSET', key('begun', args.stage), seq, workers .. args.worker .. ' ')
  return call('HINCRBY', key('attempts', args.stage), seq, 1)
end

local leased, events, seqs = leased_seqs(args.stage, args.lease), {}, {}
local taken = read_portion(leased, function(seq)
  if count_attempt(seq) > MAX_ATTEMPTS then
    park(args.stage, seq, 'The worker died, or lost its lease, in each of ' .. MAX_ATTEMPTS .. ' attempts.')
    return 0
  end
  local stored, sum = entry(seq)
  events[#events + 1], seqs[#seqs + 1] = { seq = seq, event = stored, sum = sum }, seq
  return #(stored or '')
end)
hold(args.stage, args.lease, seqs, 0)
hand_back(args.stage, { unpack(leased, taken + 1) })
return events
