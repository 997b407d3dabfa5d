-- Notes that a view now holds these messages. Arguments: view, seqs; optional agents (the names written to the
-- graph), and through (the seq of the view's checkpoint).
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua

for _, seq in ipairs(args.seqs) do call('SREM', key('owed', args.view), seq) end
for _, name in ipairs(args.agents or {}) do call('SREM', key('owed', 'agents'), name) end
if args.through and args.through > (tonumber(call('HGET', key('views'), args.view)) or 0) then
  call('HSET', key('views'), args.view, args.through)
end
