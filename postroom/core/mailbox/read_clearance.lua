-- Prepares a read of a view. Arguments: view; optional id, of a message that must be readable, and from.
-- Result: scope, seq (that message's), complete (the view is owed nothing in the scope), given (its highest seq).

local scope = scope_of(authenticate())
local owed, complete = key('owed', args.view), true
resolve(args.from)
if call('EXISTS', owed) == 1 then
  for _, range in ipairs(readable_ranges(scope)) do
    complete = complete and call('ZINTERCARD', 2, owed, range.key, 'LIMIT', 1) == 0
  end
end
local given = tonumber(call('HGET', key('views'), args.view)) or 0
return { scope = scope, complete = complete, given = given, seq = args.id and readable_seq(scope, args.id) }
