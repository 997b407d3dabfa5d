-- Goes before a script, in which `redis` and `cjson` then count what they are given. See meter.py.

local tally, true_redis, true_cjson = { commands = 0, items = 0, bytes = 0 }, redis, cjson

local function weigh(value)
  if type(value) == 'table' then
    for _, item in pairs(value) do weigh(item) end
  else
    tally.items, tally.bytes = tally.items + 1, tally.bytes + (type(value) == 'string' and #value or 0)
  end
  return value
end

local function cardinality(name)
  local command = ({ set = 'SCARD', zset = 'ZCARD', hash = 'HLEN', list = 'LLEN' })[true_redis.call('TYPE', name).ok]
  return command and true_redis.call(command, name) or 0
end

-- These go through whole keys, and have a short reply.
local function gone_through(command, words)
  local sum = 0
  if command == 'ZINTERCARD' or command == 'SINTERCARD' then
    return math.min(cardinality(words[2]), cardinality(words[3]))
  elseif command == 'DEL' or command:find('STORE$') then
    for _, word in ipairs(words) do sum = sum + cardinality(word) end
  end
  return sum
end

local redis = setmetatable({
  call = function(command, ...)
    local words = { ... }
    tally.commands, tally.items = tally.commands + 1, tally.items + gone_through(command, words)
    for _, word in ipairs(words) do tally.bytes = tally.bytes + (type(word) == 'string' and #word or 0) end
    return weigh(true_redis.call(command, ...))
  end,
}, { __index = true_redis })

local cjson = setmetatable({
  decode = function(text) return true_cjson.decode(weigh(text)) end,
}, { __index = true_cjson })

local function metered(name, script)
  local reply = weigh(script())
  true_redis.log(true_redis.LOG_WARNING, 'metered', name, tally.commands, tally.items, tally.bytes)
  return reply
end
