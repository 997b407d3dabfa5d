-- Applies an event's `steps` part. See commit.lua, and plans.lua for what it is.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include pipeline/lib/timers.lua

local function apply_steps(steps, event)
  if steps.ended then return call('SREM', key('unfinished'), steps.ended) end
  call('SADD', key('unfinished'), event.seq)
  -- Most plans are finished by their own request within this time.
  set_timer_by('upkeep', 'steps', event.at + 1000)
end
