-- The open work that the caller may read, by the agent that owes it. Arguments: each (most shown for one), most; after,
-- the `last` of the step before.
-- Result: owed, a list of { agent, open, stale, messages }; and either last, a name to go on from, or awaiting, the
-- caller's own open requests.
-- Bound: the roster's names, a STEP of work on their mailboxes, and messages as `render_some` gives them.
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

local function add(name)
  local stale = inbox(name, { freshness = 'stale' })
  local current = inbox(name, { test = function(d) return is_open(d) and d.standing ~= 'stale' end })
  local stale_count = size(stale)
  local open, seqs, shown = stale_count + size(current), {}, math.min(args.each, room)
  work = work + 2 + #stale + #current
  if open == 0 then return end
  for _, ranges in ipairs({ stale, current }) do
    if #seqs < shown then append(seqs, first(ranges, {}, shown - #seqs)) end
  end
  room = room - #seqs
  owed[#owed + 1] = {
    agent = describe_agent(load_agent(name)), open = open, stale = stale_count,
    messages = render_some(seqs, scope, { owner = name }),
  }
end

local names = scope.everything and call('SMEMBERS', key('agents')) or append({}, scope.inboxes)
table.sort(names)
for _, name in ipairs(names) do
  if name > args.after then
    add(name)
    if work >= STEP then return { owed = owed, last = name } end
  end
end
return { owed = owed, awaiting = render_some(first({ { key = key('awaiting', me.name) } }, {}, args.each), scope, {}) }
