-- Acts on the deadlines that have passed, the oldest first, and sets its own timer for the next one.
-- Bound: a STEP of work, and one task's deliveries more.
--
-- @include attachments/lib/uploads.lua
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include mailbox/lib/later.lua
-- @include pipeline/lib/timers.lua
-- @include reservations/lib/freeing.lua
-- @include work/lib/dependencies.lua
-- @include work/lib/expiry.lua
-- @include work/lib/leases.lua

local MOST_DEADLINES = 200
-- Just often enough that `status` keeps its warning about the failure.
local RETRY_MS = 45000

-- What each kind does. It gets the seq of a message, a reservation or an upload, and clears or moves the deadline.
local ACTIONS = {
  expire = expire_task, deliver = deliver_due, lapse = check_lease, dependents = settle_dependents, reservation = settle_reservation,
  upload = drop_unsent,
}

local function is_due(kind, seq)
  return (tonumber(call('ZSCORE', key('deadlines'), kind .. ':' .. seq)) or math.huge) <= now
end

local function act(kind, seq)
  -- An earlier action of this run may have cleared it.
  if not is_due(kind, seq) then return end
  ACTIONS[kind](seq)
  -- One that has used up the step goes on in the next.
  if is_due(kind, seq) and work < STEP then error('the deadline is still due, and would run without end') end
end

local failure
for _, name in ipairs(call('ZRANGEBYSCORE', key('deadlines'), '-inf', now, 'LIMIT', 0, MOST_DEADLINES)) do
  local kind, seq = name:match('^(.+):(%d+)$')
  -- One whose message is damaged fails before any write, and must not hold up the others.
  local ok, outcome = pcall(act, kind, tonumber(seq))
  if not ok then
    failure = tostring(outcome) .. ', in the deadline `' .. kind .. '` at event ' .. seq
    call('ZADD', key('deadlines'), now + RETRY_MS, name)
  end
  if work >= STEP then break end
end

local following = call('ZRANGE', key('deadlines'), 0, 0, 'WITHSCORES')[2]
if following then set_timer_by('upkeep', 'deadlines', following) end
if failure then error(failure, 0) end
