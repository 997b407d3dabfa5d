-- Notes what a view now holds. Arguments: view, seqs; optional agents, and through (its stamp's seq).

for _, seq in ipairs(args.seqs) do call('SREM', key('owed', args.view), seq) end
for _, name in ipairs(args.agents or {}) do call('SREM', key('owed', 'agents'), name) end
if args.through and args.through > (tonumber(call('HGET', key('views'), args.view)) or 0) then
  call('HSET', key('views'), args.view, args.through)
end
