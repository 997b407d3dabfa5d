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

local meta = call('HMGET', key('meta'), 'id', 'format', 'seq', 'at', 'restoring', 'upgrading')
meta = { id = meta[1], format = meta[2], seq = meta[3], at = meta[4], restoring = meta[5], upgrading = meta[6] }
-- The seq of the last event.
local head = tonumber(meta.seq) or 0
local clock = call('TIME')
-- In milliseconds. It never goes back, even when the clock does, because attach searches the journal by time.
local now = math.max(clock[1] * 1000 + math.floor(clock[2] / 1000), tonumber(meta.at) or 0)
