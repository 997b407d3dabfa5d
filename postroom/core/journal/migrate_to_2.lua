-- One step from format 1 to format 2: up to 1,000 of the tasks in `expiries` become deadlines.
-- Arguments: any_format. Result: whether the migration is complete.
-- It uses no feature's library, since those follow the newest format, and this must always write format 2.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/upgrade.lua

local MOST = 1000

return upgrade_to(2, function()
  local tasks = call('ZPOPMIN', key('expiries'), MOST)
  for i = 1, #tasks, 2 do call('ZADD', key('deadlines'), tasks[i + 1], 'expire:' .. tasks[i]) end
  -- Each step removes what it has moved, so the cursor need not say where it was.
  if #tasks == 2 * MOST then return 'expiries' end

  -- The timer `deadlines` takes the place of `expire`.
  call('ZREM', key('due', 'upkeep'), 'expire')
  call('ZREM', key('running', 'upkeep'), 'expire')
  call('HDEL', key('holders', 'upkeep'), 'expire')
  local earliest = call('ZRANGE', key('deadlines'), 0, 0, 'WITHSCORES')[2]
  if earliest then call('ZADD', key('due', 'upkeep'), earliest, 'deadlines') end
end)
