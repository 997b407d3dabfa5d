-- A timer's lease, which a worker holds while it runs the timer.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua

local function end_timer_lease(queue, name)
  call('ZREM', key('running', queue), name)
  call('HDEL', key('holders', queue), name)
end

-- A late worker must not end its successor's lease. If the successor's task were then lost, no lease would be left
-- to lapse, and the timer would never run again.
local function holds_timer(queue, name, lease)
  return call('HGET', key('holders', queue), name) == lease
end
