-- Lists the ids of the last 100 jobs, and of any older one that still runs, newest first.
-- Bound: 300 ids.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua

return call('LRANGE', key('jobs'), 0, 299)
