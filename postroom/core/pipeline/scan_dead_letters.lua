-- One step of a scan of a stage's dead letters, in no order. Arguments: stage, cursor (at first '0').
-- Result: total; seqs, of which some may have come before; and cursor, which is '0' again at the end.
-- Bound: about 500 letters.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua

local name, seqs = key('dead', args.stage), {}
local cursor, fields = unpack(call('HSCAN', name, args.cursor, 'COUNT', 500))
for i = 1, #fields, 2 do seqs[#seqs + 1] = tonumber(fields[i]) end
return { total = call('HLEN', name), seqs = seqs, cursor = cursor }
