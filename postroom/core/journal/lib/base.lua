-- What every script starts with. ARGV holds the key prefix, the journal's id, JSON arguments, then text.

local call = redis.call
local args = cjson.decode(ARGV[3])
local SYSTEM = 'postroom'

-- Ends the operation with a problem. Nothing is rolled back, so call it before the first write.
local function refuse(status, code, detail, extra)
  local problem = extra or {}
  problem.status, problem.code, problem.detail = status, code, detail
  error({ problem = problem })
end

local function set_of(list)
  local set = {}
  for _, item in ipairs(list or {}) do set[item] = true end
  return set
end

local function append(list, items)
  for _, item in ipairs(items) do list[#list + 1] = item end
  return list
end

local function table_of(pairs_list)
  local fields = {}
  for i = 1, #pairs_list, 2 do fields[pairs_list[i]] = pairs_list[i + 1] end
  return fields
end

local function hash(name)
  return table_of(call('HGETALL', name))
end

local function members(name)
  local list = call('SMEMBERS', name)
  table.sort(list)
  return list
end

local function has(name, member)
  return call('SISMEMBER', name, member) == 1
end

local meta = call('HMGET', key('meta'), 'id', 'format', 'seq', 'at', 'restoring')
meta = { id = meta[1], format = meta[2], seq = meta[3], at = meta[4], restoring = meta[5] }
local head = tonumber(meta.seq) or 0
local clock = call('TIME')
-- Event times never go back, even when the clock does: attach bisects the journal by time.
local now = math.max(clock[1] * 1000 + math.floor(clock[2] / 1000), tonumber(meta.at) or 0)

-- The stored JSON of an event, and its checksum.
local function entry(seq)
  local found = call('XRANGE', key('journal'), seq, seq)[1]
  if found then return found[2][2], found[2][4] end
end

local function event_at(seq)
  return cjson.decode((entry(seq)))
end

local function seq_of(id)
  return tonumber(call('HGET', key('ids'), id:sub(#'MESSAGE:' + 1)))
end
