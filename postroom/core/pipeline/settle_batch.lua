-- Ends a batch. Arguments: stage, lease, lease_ms, outcome (done, outage or failed), error.
-- A worker that has lost its lease settles nothing: the entries are another's now.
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
    if args.outcome == 'outage' then call('HINCRBY', key('attempts', stage), seq, -1) end
    retries[#retries + 1] = seq
  end
end
-- The entries are held by a lease that lapses after the delay, so the relay retries them as it would after a crash.
local delay_ms = args.outcome == 'outage' and 1000 or 250
hold(stage, 'retry', retries, math.max(0, args.lease_ms - delay_ms))
if #seqs > 0 then call('XGROUP', 'DELCONSUMER', key('journal'), stage, args.lease) end
