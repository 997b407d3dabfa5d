-- Keeping an agent connected. That is a lease, so it ends by itself when a watcher or its producer dies.
--
-- @include agents/lib/presence.lua
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua

-- A watcher comes back when this much is left. It covers a slow renewal, and the gap between two long polls.
local SPARE_MS = 5000

-- Renews the lease only if it is nearly due, since every write costs an fsync. Gives the time until it is due.
local function stay_connected(name)
  local at, seq, connected_until = last_seen(name)
  if connected_until - now < SPARE_MS + 1000 then
    connected_until = now + CONNECTED_MS
    call('HSET', key('seen'), name, (at or 0) .. ':' .. seq .. ':' .. connected_until)
  end
  return connected_until - now - SPARE_MS
end
