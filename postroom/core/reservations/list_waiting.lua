-- Who was refused paths because of these reservations, and still waits. Arguments: seqs.
-- Result: for each of the first of them, up to 100 names. It gives at least one list.
-- Bound: a STEP of work.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua

local found = {}
for i, seq in ipairs(args.seqs) do
  found[i], work = {}, work + 1
  for _, refusal in ipairs(call('ZRANGE', key('in_way_of', seq), -100, -1)) do
    found[i][#found[i] + 1], work = call('HGET', key('reservation', refusal), 'holder') or nil, work + 1 / 2
  end
  if work >= STEP then break end
end
return found
