-- Reads how far the journal and each stage have come. Arguments: stages.
-- Result: seq, used and limit (bytes), failing (webhooks), counters, and stages: name -> { lag, dead, owed, oldest_ms }.
--
-- @include journal/lib/base.lua
-- @include journal/lib/events.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/room.lua
-- @include journal/lib/tables.lua
-- @include pipeline/lib/leases.lua
-- @include webhooks/lib/wakes.lua

local used, limit = memory()
local stages = {}
for _, stage in ipairs(args.stages) do
  local group = group_of(stage) or { pending = 0, delivered = 0 }
  local oldest = group.delivered + 1
  if group.pending > 0 then oldest = seq_in(call('XPENDING', key('journal'), stage, '-', '+', 1)[1][1]) end
  local at = oldest <= head and tonumber((entry(oldest) or ''):match('"at":(%d+)'))
  stages[stage] = {
    lag = head - group.delivered + group.pending,
    dead = call('HLEN', key('dead', stage)),
    owed = call('SCARD', key('owed', stage)),
    oldest_ms = at and now - at or 0,
  }
end
local failing = {}
for i, id in ipairs(members(key('failing'))) do failing[i] = describe_webhook(id) end
return { seq = head, used = used, limit = limit, stages = stages, failing = failing, counters = hash(key('counters')) }
