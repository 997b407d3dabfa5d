-- Idempotency keys. Each lives for a day, which at a high rate of sends is more than Redis can hold. So they move with
-- their events, and leave four bytes of their hash behind. A new key is then known to be new without the database.
--
-- @include cold/lib/loans.lua
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua

local DAY_SECONDS = 86400

-- For a key's name: the end of the name of the string that has its trace, and that trace.
local function trace_of(name)
  local hex = redis.sha1hex(name)
  return hex:sub(1, 3), struct.pack('>I4', tonumber(hex:sub(4, 11), 16))
end

local function day_of(time)
  return math.floor(time / 1000 / DAY_SECONDS)
end

-- What was remembered under this name, or ''.
local function recall(name)
  local value = call('GET', key(name))
  if value or meta.cold == 0 then return value or '' end
  local shard, trace = trace_of(name)
  -- A trace is filed under the day on which its key expires. That is past tomorrow if the clock was set back over midnight.
  local today = day_of(now)
  for _, traces in ipairs(call('MGET', key('traces', today, shard), key('traces', today + 1, shard), key('traces', today + 2, shard))) do
    if traces and traces:find(trace, 1, true) then return ask(name, { kind = 'retry', at = began })[1] or '' end
  end
  return ''
end

local function remember(name, value)
  call('SET', key(name), value, 'EX', DAY_SECONDS)
  if args.has_database then call('RPUSH', key('retries'), head .. ' ' .. name) end
end
