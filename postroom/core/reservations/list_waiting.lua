-- Who was refused paths because of these reservations, and still waits. Arguments: seqs.
-- Only an overseer learns of others than itself.
-- Result: for each of the first of them, up to 100 names. It gives at least one list.
-- Bound: a STEP of work.
--
-- @include agents/lib/caller.lua
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua

local found = {}
for i, seq in ipairs(args.seqs) do
  found[i], work = {}, work + 1
  for _, refusal in ipairs(call('ZRANGE', key('in_way_of', seq), -100, -1)) do
    local name = call('HGET', key('reservation', refusal), 'holder')
    if name and (caller.overseer or name == caller.name) then found[i][#found[i] + 1] = name end
    work = work + 1 / 2
  end
  if work >= STEP then break end
end
return found
