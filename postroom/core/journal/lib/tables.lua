-- Small helpers for Lua tables, and for the Redis replies that become them.
--
-- @include journal/lib/base.lua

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
