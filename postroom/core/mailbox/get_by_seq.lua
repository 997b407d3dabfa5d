-- Reads the messages that a view named, less those that the caller may not read now. Arguments: seqs, full.

local scope, allowed = scope_of(authenticate()), {}
for _, seq in ipairs(args.seqs) do
  if may_read(scope, seq) then allowed[#allowed + 1] = seq end
end
return views(allowed, scope, { full = args.full })
