-- Acts on the deadlines that have passed, the oldest first, and sets its own timer for the next one.
-- One step takes at most MOST_DEADLINES, and stops once they have touched MOST_DELIVERIES.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include pipeline/lib/timers.lua
-- @include work/lib/expiry.lua

local MOST_DEADLINES, MOST_DELIVERIES = 200, 500
-- Just often enough that `status` keeps its warning about the failure.
local RETRY_MS = 45000

-- What each kind does. It gets the message's seq, commits an event that clears or moves the deadline, and gives the
-- number of deliveries that it touched.
local ACTIONS = { expire = expire_task }

local function act(kind, seq)
  local touched = ACTIONS[kind](seq)
  local at = tonumber(call('ZSCORE', key('deadlines'), kind .. ':' .. seq))
  if at and at <= now then error('the deadline is still due, and would run without end') end
  return touched
end

local touched, failure = 0, nil
for _, name in ipairs(call('ZRANGEBYSCORE', key('deadlines'), '-inf', now, 'LIMIT', 0, MOST_DEADLINES)) do
  local kind, seq = name:match('^(.+):(%d+)$')
  -- One whose message is damaged fails before any write, and must not hold up the others.
  local ok, outcome = pcall(act, kind, tonumber(seq))
  if ok then
    touched = touched + outcome
  else
    failure = tostring(outcome) .. ', in the deadline `' .. kind .. '` at event ' .. seq
    call('ZADD', key('deadlines'), now + RETRY_MS, name)
  end
  if touched >= MOST_DELIVERIES then break end
end

local following = call('ZRANGE', key('deadlines'), 0, 0, 'WITHSCORES')[2]
if following then set_timer_by('upkeep', 'deadlines', following) end
if failure then error(failure, 0) end
