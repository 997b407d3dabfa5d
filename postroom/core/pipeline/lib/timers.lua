-- A timer is a named piece of work that a queue's worker runs at a time: the deadlines, a plan's or a job's step,
-- a sweep or a webhook's call. The relay leases those that are due (see lease_work.lua). One whose worker dies is run again.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua

-- Whatever sets a timer or a lease by the clock calls this, so that follow_clock.lua can tell if it then steps back.
local function note_clock()
  call('ZADD', key('clock'), 'GT', now - now % 1000, 'latest')
end

-- Has the timer run at this time, in place of any time that it had.
local function set_timer(queue, name, at)
  call('ZADD', key('due', queue), at, name)
  note_clock()
end

-- Has the timer run at this time, unless it is set for an earlier one.
local function set_timer_by(queue, name, at)
  if call('ZADD', key('due', queue), 'LT', 'CH', at, name) == 1 then note_clock() end
end

local function clear_timer(queue, name)
  call('ZREM', key('due', queue), name)
end
