-- When each agent last called, and whether a watcher is connected for it. That is bookkeeping, and no event.
-- One value in `seen` holds both, so that a send learns them with one command: AT:SEQ, and perhaps :CONNECTED_UNTIL.
-- AT is 0 for an agent that has only ever been watched for.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua

local ACTIVE_MS, CONNECTED_MS = 60000, 15000

-- When an agent last called, the seq of the newest mail that it had then, and until when it counts as connected.
local function last_seen(name)
  local at, seq, connected_until = (call('HGET', key('seen'), name) or ''):match('(%d+):(%d+):?(%d*)')
  connected_until = tonumber(connected_until) or 0
  -- A lease that ends later than any can was given before the clock stepped back.
  if connected_until > now + CONNECTED_MS + CLOCK_SLACK_MS then connected_until = 0 end
  return at ~= '0' and tonumber(at) or nil, tonumber(seq) or 0, connected_until
end

-- `active` or `away`, and whether it is connected.
local function presence(name)
  local at, _, connected_until = last_seen(name)
  return at and math.abs(now - at) < ACTIVE_MS and 'active' or 'away', connected_until > now
end

-- Every write costs an fsync, so a call is noted only if mail has come since the last note, or that is 5 s old.
local function note_call(agent)
  local at, seq, connected_until = last_seen(agent.name)
  local last_mail = tonumber(agent.last_mail) or 0
  if not at or math.abs(now - at) > 5000 or last_mail > seq then
    call('HSET', key('seen'), agent.name, now .. ':' .. last_mail .. (connected_until > now and ':' .. connected_until or ''))
  end
end
