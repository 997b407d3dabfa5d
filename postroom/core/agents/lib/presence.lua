-- When each agent last called. That is bookkeeping, and no event.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua

local ACTIVE_MS = 60000

-- When an agent last called, and the seq of the newest mail that it had then.
local function last_seen(name)
  local at, seq = (call('HGET', key('seen'), name) or ''):match('(%d+):(%d+)')
  return tonumber(at), tonumber(seq) or 0
end

local function presence(name)
  local at = last_seen(name)
  return at and now - at < ACTIVE_MS and 'active' or 'away'
end

-- Every write costs an fsync, so a call is noted only if mail has come since the last note, or that is 5 s old.
local function note_call(agent)
  local at, seq = last_seen(agent.name)
  local last_mail = tonumber(agent.last_mail) or 0
  if not at or now - at > 5000 or last_mail > seq then call('HSET', key('seen'), agent.name, now .. ':' .. last_mail) end
end
