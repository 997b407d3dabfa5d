-- Prepares a read of a view. Arguments: view; optional id, of a message that must be readable; optional sender,
-- who must exist.
-- Result: scope; id and seq (that message's); caught_up (the view lacks nothing in the scope); written_through (the
-- highest seq written to the view).
--
-- @include agents/lib/caller.lua
-- @include agents/lib/names.lua
-- @include journal/lib/base.lua
-- @include journal/lib/events.lua
-- @include journal/lib/keys.lua
-- @include mailbox/lib/access.lua
-- @include mailbox/lib/inbox.lua

local scope = scope_of(caller)
local owed, caught_up = key('owed', args.view), true
resolve(args.sender)
if call('EXISTS', owed) == 1 then
  for _, range in ipairs(readable_ranges(scope)) do
    caught_up = caught_up and call('ZINTERCARD', 2, owed, range.key, 'LIMIT', 1) == 0
  end
end
local written_through = tonumber(call('HGET', key('views'), args.view)) or 0
local seq = args.id and readable_seq(scope, args.id)
local id = seq and event_at(seq).message.id
return { scope = scope, caught_up = caught_up, written_through = written_through, id = id, seq = seq }
