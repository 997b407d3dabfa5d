-- Hands dead letters back to their stages. Arguments: stages; id (unique to this call); optional seq, for that event
-- alone. Result: how many.
-- Bound: constant for each stage, however many letters it has.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include pipeline/lib/leases.lua
-- @include pipeline/lib/retried.lua

local function retry_one(stage)
  local count = call('HDEL', key('dead', stage), args.seq)
  if count > 0 then hand_back(stage, { args.seq }) end
  return count
end

local function retry_all(stage)
  local count = call('HLEN', key('dead', stage))
  if count > 0 then
    call('RENAME', key('dead', stage), key('retried', stage, args.id))
    call('RPUSH', key('retried', stage), args.id)
  end
  return count
end

for _, stage in ipairs(args.seq and {} or args.stages) do
  if #retried_keys(stage) == MOST_RETRIES and call('EXISTS', key('dead', stage)) == 1 then
    refuse(503, 'unavailable', 'The ' .. stage .. ' stage is still working through the dead letters of ' .. MOST_RETRIES ..
      ' earlier retries. Try again when `postroom status` shows that its lag has fallen.')
  end
end
local count = 0
for _, stage in ipairs(args.stages) do count = count + (args.seq and retry_one or retry_all)(stage) end
return count
