-- Taking the journal to the next format, a step at a time. upgrade.py runs the migrations in order.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua

-- Takes one step of the migration to `format`, and gives true once there is none left to take.
-- `step` gets the cursor that it gave last time, at first ''. It does a bounded part of the work, and gives nil when
-- it has done the last. The cursor is saved with that work, so any process can take the next step.
local function upgrade_to(format, step)
  local found = tonumber(meta.format)
  if found > format or (found == format and not meta.upgrading) then return true end
  -- The format is raised before anything else changes, since that is what stops an older release's processes.
  if found < format then call('HSET', key('meta'), 'format', format, 'upgrading', '') end
  local cursor = step(meta.upgrading or '')
  if cursor then call('HSET', key('meta'), 'upgrading', cursor) else call('HDEL', key('meta'), 'upgrading') end
  return not cursor
end
