-- The open work that the caller may read, by the agent that owes it. Arguments: each (most shown for one), most.
-- Result: owed, a list of { agent, open, stale, messages }; awaiting, the caller's own open requests.
--
-- @include agents/lib/agents.lua
-- @include agents/lib/caller.lua
-- @include agents/lib/render.lua
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/ranges.lua
-- @include journal/lib/tables.lua
-- @include mailbox/lib/access.lua
-- @include mailbox/lib/deliveries.lua
-- @include mailbox/lib/inbox.lua
-- @include mailbox/lib/render.lua

local me = caller
local scope, owed, room = scope_of(me), {}, args.most
for _, name in ipairs(scope.everything and members(key('agents')) or scope.inboxes) do
  local stale = inbox(name, { freshness = 'stale' })
  local current = inbox(name, { test = function(d) return is_open(d) and d.standing ~= 'stale' end })
  local counts = { stale = size(stale), open = size(stale) + size(current) }
  if counts.open > 0 then
    local seqs = append(first(stale, {}, args.each), first(current, {}, args.each))
    seqs = { unpack(seqs, 1, math.min(#seqs, args.each, room)) }
    room = room - #seqs
    owed[#owed + 1] = {
      agent = describe_agent(load_agent(name)), open = counts.open, stale = counts.stale,
      messages = render_messages(seqs, scope, { owner = name }),
    }
  end
end
return { owed = owed, awaiting = render_messages(first({ { key = key('awaiting', me.name) } }, {}, args.each), scope, {}) }
