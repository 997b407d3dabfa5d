-- The limit on an agent's sends in a minute. A script that uses it takes the argument sends_per_minute.
-- `counter` is the agent's name, or NAME:sessions for its sessions' starts, which are counted apart.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua

local function check_rate(counter, what)
  local name = key('rate', counter)
  if args.sends_per_minute == 0 or (tonumber(call('GET', name)) or 0) < args.sends_per_minute then return end
  local seconds = math.max(1, math.ceil(call('PTTL', name) / 1000))
  -- More than a minute is left only if the clock has stepped back since the count began.
  if seconds > 60 then return call('DEL', name) end
  refuse(429, 'rate_limited', 'You have reached POSTROOM_SENDS_PER_MINUTE (' .. args.sends_per_minute .. ')' ..
    (what and ', which also limits ' .. what .. '. Try' or '. Send') .. ' again in ' .. seconds .. ' s.', { retry_after = seconds })
end

local function count_send(counter)
  if args.sends_per_minute > 0 and call('INCR', key('rate', counter)) == 1 then call('EXPIRE', key('rate', counter), 60) end
end
