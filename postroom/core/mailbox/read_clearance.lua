-- Prepares a read of a view. Arguments: view; optional id, of a message that must be readable; optional sender,
-- who must exist.
-- Result: scope; sender, as stored; id and seq (that message's); caught_up (the view is known to lack nothing in the scope);
-- written_through (the highest seq written to the view).
-- Bound: one event; and 2,000 ranges with 50,000 look-ups inside Redis's own commands, or a STEP of messages.
--
-- @include agents/lib/caller.lua
-- @include agents/lib/names.lua
-- @include journal/lib/base.lua
-- @include journal/lib/events.lua
-- @include journal/lib/keys.lua
-- @include mailbox/lib/access.lua
-- @include mailbox/lib/inbox.lua
-- @include pipeline/lib/losses.lua

local MOST_LOOKUPS = 50000

-- Where both the view's debt and the scope are too large to compare, the view may lack something.
local function is_caught_up(scope)
  local name, lookups = key('owed', args.view), 0
  local owed, lost = call('SCARD', name), lost_through(args.view)
  if owed + lost == 0 then return true end
  local ranges = readable_ranges(scope)
  if not ranges then
    if lost > 0 or owed > STEP then return false end
    for _, seq in ipairs(call('SMEMBERS', name)) do
      if work >= STEP or may_read(scope, seq) then return false end
    end
  end
  for _, range in ipairs(ranges or {}) do
    if lost > 0 and call('ZCOUNT', range.key, 1, lost) > 0 then return false end
    lookups = lookups + math.min(owed, call('ZCARD', range.key))
    if lookups > MOST_LOOKUPS or call('ZINTERCARD', 2, name, range.key, 'LIMIT', 1) > 0 then return false end
  end
  return true
end

local scope = scope_of(caller)
local sender = resolve(args.sender)
local written_through = tonumber(call('HGET', key('views'), args.view)) or 0
local seq = args.id and readable_seq(scope, args.id)
local id = seq and event_at(seq).message.id
return { scope = scope, caught_up = is_caught_up(scope), written_through = written_through, id = id, seq = seq, sender = sender }
