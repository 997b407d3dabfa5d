-- Ends a batch. Arguments: stage, lease, lease_ms, outcome (done, outage or failed), error. Result: whether it did.
-- A worker that has lost its lease settles nothing: the entries are another's now.
-- Bound: the seqs of one batch. It reads no event.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include pipeline/lib/leases.lua

local stage, retries = args.stage, {}
local seqs = leased_seqs(stage, args.lease)
for _, seq in ipairs(seqs) do
  if args.outcome == 'done' then
    release(stage, seq)
    call('HDEL', key('dead', stage), seq)
  elseif args.outcome == 'failed' and attempts_of(stage, seq) >= MAX_ATTEMPTS then
    park(stage, seq, args.error)
  else
    -- An outage starts the count again. The oldest event is tried for as long as it lasts, and would otherwise take
    -- the blame for every worker that dies in that time.
    if args.outcome == 'outage' then call('HSET', key('attempts', stage), seq, 0) end
    call('HDEL', key('begun', stage), seq)
    retries[#retries + 1] = seq
  end
end
if #seqs == 0 then return false end

-- The batch may itself have brought its store down, by filling its memory. So an outage halves the stage's batches,
-- and each success doubles them again.
local most = tonumber(call('HGET', key('shrunk'), stage))
if args.outcome == 'outage' then
  call('HSET', key('shrunk'), stage, math.ceil(math.min(#seqs, most or #seqs) / 2))
elseif args.outcome == 'done' and most and most < 128 then
  call('HSET', key('shrunk'), stage, 2 * most)
elseif args.outcome == 'done' and most then
  call('HDEL', key('shrunk'), stage)
end

-- The entries are held by a lease that lapses after the delay, so the relay retries them as it would after a crash.
-- After an outage that lease keeps the batch's slot, so that a store which is down is tried once a second.
if args.outcome == 'outage' then
  hold(stage, args.lease .. '-outage', retries, math.max(0, args.lease_ms - 1000))
else
  hold(stage, 'retry', retries, math.max(0, args.lease_ms - 250))
end
call('XGROUP', 'DELCONSUMER', key('journal'), stage, args.lease)
return true
