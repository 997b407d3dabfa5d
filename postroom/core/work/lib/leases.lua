-- When a claim lapses. A lease is measured from the last sign of its assignee, and only while a producer serves.
-- Those signs are bookkeeping, so the `lapse` deadline moves without an event.
--
-- @include agents/lib/presence.lua
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include mailbox/lib/messages.lua
-- @include mailbox/lib/recipients.lua
-- @include pipeline/lib/deadlines.lua
-- @include work/lib/tasks.lua

local MOST_LAPSES = 3
-- Each producer says this often that it serves. In a silence of STALL_MS, calls were held up. In one of OUTAGE_MS, they
-- may have been lost.
local BEAT_MS, STALL_MS, OUTAGE_MS = 500, 1500, 10000

-- The ends of the last outage and of the last stall, which are now if it goes on, and when a producer last served.
local function serving()
  local since, resumed, last = unpack(call('HMGET', key('serving'), 'since', 'resumed', 'last'))
  last = tonumber(last) or 0
  local silence = math.abs(now - last)
  -- `last` is yet to come if the clock has just stepped back.
  return silence <= OUTAGE_MS and tonumber(since) or now, silence <= STALL_MS and tonumber(resumed) or now, math.min(last, now)
end

-- `after_failure` is for a producer that has just started, or could not reach the journal, however short a time ago.
local function note_serving(after_failure)
  local since, resumed = serving()
  call('HSET', key('serving'), 'since', after_failure and now or since, 'resumed', resumed, 'last', now)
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
  local task, since, resumed, last = { seq = seq }, serving()
  task.assignee, task.claim_ms = message_fields(seq, 'assignee', 'claim_ms')
  work = work + 1
  -- An outage gives a whole new lease. A stall does not, or a long lease would never end on a busy machine.
  local ends = math.max(math.max(last_sign(task), since) + task.claim_ms, resumed + math.min(task.claim_ms, OUTAGE_MS))
  if last >= ends then return lapse(message_state(seq)) end
  set_deadline('lapse', seq, ends > now and ends or math.max(last + BEAT_MS, now) + BEAT_MS / 10)
end
