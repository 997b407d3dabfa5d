-- What every script starts with: its arguments, the journal's position, the time, and how to refuse.
-- ARGV holds the key prefix, the journal's id, the JSON arguments, and then any texts.
--
-- @include journal/lib/keys.lua

local call = redis.call
local args = cjson.decode(ARGV[3])
local SYSTEM = 'postroom'

-- Ends the script with a problem for its caller. Redis rolls nothing back, so call it before the first write.
local function refuse(status, code, detail, extra)
  local problem = extra or {}
  problem.status, problem.code, problem.detail = status, code, detail
  error({ problem = problem })
end

-- How much this script has done: one for each delivery that it has changed or message that it has looked at, and one for
-- each BYTES_PER_WORK that it has read. A script whose work grows with the mailbox stops at a STEP, and is run again.
local work, STEP, BYTES_PER_WORK = 0, 1000, 4096

local meta = call('HMGET', key('meta'), 'id', 'format', 'seq', 'at', 'restoring', 'upgrading', 'endings', 'cold')
meta = {
  id = meta[1], format = meta[2], seq = meta[3], at = tonumber(meta[4]) or 0, restoring = meta[5], upgrading = meta[6],
  endings = meta[7] or 0, cold = tonumber(meta[8]) or 0,
}
-- The seq of the last event.
local head = tonumber(meta.seq) or 0
local clock = call('TIME')
-- In milliseconds. It follows the clock, but waits out a step back of less than CLOCK_SLACK_MS, so that events are
-- out of the order of their times only where the clock was really wrong. See times.lua.
local now, CLOCK_SLACK_MS = clock[1] * 1000 + math.floor(clock[2] / 1000), 1000
if now < meta.at and now > meta.at - CLOCK_SLACK_MS then now = meta.at end
