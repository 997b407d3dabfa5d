-- Hands dead letters back to their stages. Arguments: stages; optional seq, for that event alone. Result: how many.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include pipeline/lib/leases.lua

local LONG_LAPSED_MS = 86400000
local count = 0
for _, stage in ipairs(args.stages) do
  for _, seq in ipairs(args.seq and { args.seq } or call('HKEYS', key('dead', stage))) do
    if call('HDEL', key('dead', stage), seq) == 1 then
      hold(stage, 'retry', { seq }, LONG_LAPSED_MS)
      count = count + 1
    end
  end
end
return count
