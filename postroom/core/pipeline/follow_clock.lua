-- If the clock has stepped back, brings forward the timers and leases that were set by the wrong time. A timer that runs
-- early only sets itself again, or ends a webhook's window or back-off sooner. Arguments: stages, queues, lease_ms,
-- cursor (at first '0'). Result: nothing; or stepped_ms, and a `cursor` if it must be run again, with that.
-- Bound: a STEP of timers and claims, about 500 deadlines, the running timers, and each stage's leased entries, which
-- are a few batches.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include pipeline/lib/leases.lua
-- @include pipeline/lib/timers.lua

local stepped_ms = (tonumber(call('ZSCORE', key('clock'), 'latest')) or 0) - now
if stepped_ms <= CLOCK_SLACK_MS then return nil end

local function hurry_webhook(id)
  for _, field in ipairs({ 'window_ends', 'retry_at' }) do
    if (tonumber(call('HGET', key('route', id), field)) or 0) > now then call('HSET', key('route', id), field, now) end
  end
end

for _, queue in ipairs(args.queues) do
  for _, name in ipairs(call('ZRANGEBYSCORE', key('due', queue), now + 1, '+inf', 'LIMIT', 0, STEP)) do
    set_timer(queue, name, now)
    if queue == 'wake' then hurry_webhook(name) end
    work = work + 1
    if work >= STEP then return { stepped_ms = stepped_ms, cursor = args.cursor } end
  end
  for _, name in ipairs(call('ZRANGE', key('running', queue), 0, -1)) do
    call('ZADD', key('running', queue), 'LT', now + args.lease_ms, name)
    if queue == 'wake' then hurry_webhook(name) end
  end
end

for _, seq in ipairs(call('ZRANGEBYSCORE', key('renewed'), now + 1, '+inf', 'LIMIT', 0, STEP)) do
  call('ZADD', key('renewed'), now, seq)
  work = work + 1
  if work >= STEP then return { stepped_ms = stepped_ms, cursor = args.cursor } end
end

-- Whether a deadline is only a time to look again, or to go on. The others are times that somebody was promised.
local function may_run_early(name)
  local kind, seq = name:match('^(.+):(%d+)$')
  return kind == 'lapse' or kind == 'dependents' or (kind == 'reservation' and call('EXISTS', key('reservation', seq)) == 0)
end

local cursor, deadlines = unpack(call('ZSCAN', key('deadlines'), args.cursor, 'COUNT', 500))
for i = 1, #deadlines, 2 do
  if may_run_early(deadlines[i]) then call('ZADD', key('deadlines'), 'LT', now, deadlines[i]) end
end
if cursor ~= '0' then return { stepped_ms = stepped_ms, cursor = cursor } end
if call('EXISTS', key('deadlines')) == 1 then set_timer_by('upkeep', 'deadlines', now) end

-- Redis calls an entry idle for 0 ms until the clock has passed its lease's start. Holding it again starts that now.
for _, stage in ipairs(args.stages) do
  local group = group_of(stage)
  for _, pending in ipairs(group and group.pending > 0 and call('XPENDING', key('journal'), stage, '-', '+', group.pending) or {}) do
    if pending[3] <= 0 then hold(stage, pending[2], { seq_in(pending[1]) }, 0) end
  end
end
call('DEL', key('clock'))
note_clock()
return { stepped_ms = stepped_ms }
