-- A deadline says "do this to that message at that time". It is live state, so only an event's apply function
-- sets or clears one, and a restore brings it back. run_deadlines.lua names what each kind does.
-- work/lib/leases.lua has the one exception.
-- follow_clock.lua says which kinds come forward when the clock steps back.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include pipeline/lib/timers.lua

-- A message has at most one deadline of each kind, so setting it again moves it.
local function set_deadline(kind, seq, at)
  call('ZADD', key('deadlines'), at, kind .. ':' .. seq)
  set_timer_by('upkeep', 'deadlines', at)
  note_clock()
end

local function clear_deadline(kind, seq)
  call('ZREM', key('deadlines'), kind .. ':' .. seq)
end
