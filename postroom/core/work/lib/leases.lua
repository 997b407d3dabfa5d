-- When a claim lapses. A lease is measured from the last sign of its assignee, and only while a producer serves.
-- Those signs are bookkeeping, so the `lapse` deadline is the one deadline that moves without an event.
--
-- @include agents/lib/presence.lua
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include mailbox/lib/messages.lua
-- @include mailbox/lib/recipients.lua
-- @include work/lib/tasks.lua

local MOST_LAPSES = 3
-- Each producer says this often that it serves, and a silence of OUTAGE_MS is an outage.
local BEAT_MS, OUTAGE_MS = 500, 1500

-- Since when producers have served without a break, and when one last said so.
local function serving()
  local since, last = unpack(call('HMGET', key('serving'), 'since', 'last'))
  return tonumber(since) or now, tonumber(last) or 0
end

-- `after_failure` is for a producer that could not reach the journal, however short a time ago.
local function note_serving(after_failure)
  local since, last = serving()
  if after_failure or math.abs(now - last) > OUTAGE_MS then since = now end
  call('HSET', key('serving'), 'since', since, 'last', now)
end

local function last_sign(task)
  local alive = tonumber(call('ZSCORE', key('renewed'), task.seq)) or 0
  -- A claim that only heartbeats keep is not in this set.
  if not call('ZSCORE', key('leased', task.assignee), task.seq) then return alive end
  local called, _, connected_until = last_seen(task.assignee)
  -- A call that seems yet to come was made before the clock stepped back.
  if not called or called > now + CLOCK_SLACK_MS then called = 0 end
  return math.max(alive, called + LEASED_GRAIN_MS, connected_until)
end

local function lapse(task)
  local why = task.assignee .. ' gave no sign of life for ' .. task.claim_ms / 1000 .. ' s, and has lost its claim.'
  local move = { by = SYSTEM, name = 'lapsed', to = { task.from, task.assignee }, important = true, why = why }
  if (task.lapses or 0) + 1 < MOST_LAPSES then return offer_again(task, move) end
  move.state, move.assignee, move.decide = 'failed', task.assignee, function() return CLOSED end
  move.why, move.note = nil, why .. ' That makes ' .. MOST_LAPSES .. ' claims that have lapsed.'
  commit_move(task, move)
end

-- What a task's `lapse` deadline does. See pipeline/run_deadlines.lua.
local function check_lease(seq)
  local task, since, last = { seq = seq }, serving()
  task.assignee, task.claim_ms = message_fields(seq, 'assignee', 'claim_ms')
  work = work + 1
  -- During an outage, no lease can end until a whole one has passed after it.
  if math.abs(now - last) > OUTAGE_MS then since = now end
  local ends = math.max(last_sign(task), since) + task.claim_ms
  if last >= ends then return lapse(message_state(seq)) end
  call('ZADD', key('deadlines'), ends > now and ends or math.max(last + BEAT_MS, now) + BEAT_MS / 10, 'lapse:' .. seq)
end
