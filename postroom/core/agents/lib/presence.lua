-- When each agent last called, and whether a watcher is connected for it. That is bookkeeping, and no event.
-- One value in `seen` holds both, so that a send learns them with one command: AT:SEQ, and perhaps :CONNECTED_UNTIL.
-- AT is 0 for an agent that has only ever been watched for.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua

local ACTIVE_MS, CONNECTED_MS = 60000, 15000
-- How much later than its last noted call an agent may have called, and the same while it holds a lease.
local GRAIN_MS, LEASED_GRAIN_MS = 5000, 250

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

-- Every write costs an fsync, so a call is noted only if mail has come since the last note, or that is a grain old.
local function note_call(agent)
  local at, seq, connected_until = last_seen(agent.name)
  local last_mail = tonumber(agent.last_mail) or 0
  if not at or math.abs(now - at) > (agent.lease_ms and LEASED_GRAIN_MS or GRAIN_MS) or last_mail > seq then
    call('HSET', key('seen'), agent.name, now .. ':' .. last_mail .. (connected_until > now and ':' .. connected_until or ''))
  end
end

-- For a call that shows the agent nothing. It is noted after the script, with the mail that the agent had seen before it.
local function present_only(agent)
  local _, seen_seq = last_seen(agent.name)
  agent.last_mail = seen_seq
end

-- Ends a waiting call's look, which may have been only a later one that found nothing. An open wait keeps a lease, so
-- this gives the time within which it must look again, if the agent holds one.
local function end_look(agent, shows_nothing)
  if shows_nothing then
    if agent.lease_ms then present_only(agent) else agent.counts_as_seen = false end
  end
  return agent.counts_as_seen and agent.lease_ms and agent.lease_ms / 3 or nil
end
