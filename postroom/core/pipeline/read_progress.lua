-- Reads how far the journal and each stage have come. Arguments: stages.
-- Result: seq, used, limit and mail_limit (bytes), failing (how many webhooks), counters; messages (in Redis),
-- moved_messages, moved_through (a seq) and moved_version (of the last move); movable_through, the seq past which
-- the wake stage lets nothing move;
-- and stages: name -> { lag, dead, owed, has_gap, oldest_ms }. The index's also has unembedded (the messages that have only their
-- keywords, and wait), has_strays (some of those are in no line, so their number is only a bound), failed (those that could
-- not be embedded), and chunks and chunk_ms: about how many are left to embed, and how long one has lately taken.
-- Bound: one event for each stage.
--
-- @include cold/lib/pace.lua
-- @include cold/lib/sets.lua
-- @include journal/lib/base.lua
-- @include journal/lib/events.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/room.lua
-- @include journal/lib/tables.lua
-- @include pipeline/lib/gaps.lua
-- @include pipeline/lib/leases.lua
-- @include pipeline/lib/lines.lua
-- @include pipeline/lib/losses.lua
-- @include pipeline/lib/retried.lua

-- An old event is at least as old as the last to have left.
local times = {}
local function time_of(seq)
  if times[seq] == nil then
    times[seq] = seq <= meta.cold and tonumber(call('HGET', key('moving'), 'latest_at')) or time_in((entry(seq))) or false
  end
  return times[seq]
end

local in_redis_count, old = call('ZCARD', key('messages')), cold_part(key('messages')) or { count = 0 }

-- At most this many messages are in a gap.
local function gap_size(view)
  local gap = gap_of(view)
  return gap and math.min(gap.through - gap.after, in_redis_count + old.count) or 0
end

local used, limit, swing = memory()
local stages = {}
for _, stage in ipairs(args.stages) do
  local group = group_of(stage) or { pending = 0, delivered = 0 }
  local oldest = group.delivered + 1
  if group.pending > 0 then oldest = seq_in(call('XPENDING', key('journal'), stage, '-', '+', 1)[1][1]) end
  local at = oldest <= head and time_of(oldest)
  local owed = call('SCARD', key('owed', stage)) + call('ZCOUNT', key('messages'), 1, lost_through(stage)) + gap_size(stage)
  stages[stage] = {
    lag = head - group.delivered + group.pending + count_retried(stage),
    dead = call('HLEN', key('dead', stage)),
    owed = math.min(owed, in_redis_count + old.count),
    has_gap = gap_of(stage) ~= nil,
    oldest_ms = at and math.max(0, now - at) or 0,
  }
end

-- The index has not finished an event while its message waits in a line, unless for a backfill.
local index = stages.index
if index then
  for _, line in ipairs({ 'words', 'vectors' }) do
    local oldest = call('ZRANGE', key('line', line), 0, 0, 'WITHSCORES')[2]
    index.lag = index.lag + call('ZCARD', key('line', line))
    index.oldest_ms = math.max(index.oldest_ms, now - (oldest and time_of(tonumber(oldest)) or now))
  end
  local backlog = hash(key('backlog'))
  index.unembedded = call('ZCARD', key('line', 'vectors')) + call('ZCARD', key('line', 'backfill'))
  index.unembedded = math.max(index.unembedded, gap_size('vectors'))
  index.has_strays = gap_of('vectors') ~= nil
  index.failed = call('ZCARD', key('line', 'failed'))
  -- A message that has not been looked at counts as one chunk.
  index.chunks = math.max(0, index.owed - call('ZCARD', key('line', 'words')))
  for _, line in ipairs(LINES) do index.chunks = index.chunks + (backlog[line] or 0) end
  index.chunk_ms = backlog.pace_ms and backlog.pace_ms / backlog.pace_chunks
end
local failing = call('SCARD', key('failing'))
return {
  seq = head, used = used, limit = limit, mail_limit = math.floor(mail_limit(limit, swing, math.min(meta.endings, 1))), stages = stages, failing = failing,
  counters = hash(key('counters')), messages = in_redis_count, moved_messages = old.count, moved_through = meta.cold,
  moved_version = tonumber(call('HGET', key('moving'), 'version')) or 0,
  movable_through = must_wake() and settled_through('wake') or head,
}
