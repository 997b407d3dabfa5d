-- Lists mail, newest first. Arguments: those of lib/listing.lua, with archived; limit, full; optional before, most_important.
-- Result: messages, total, exact, next (a seq); with most_important, `important`: up to that many of the caller's
-- important messages that match and come after this page, the urgent first. Or only `paused`, to be called again with.
-- Bound: it opens up to 2,000 ranges, looks at a STEP of messages, and gives a page as `render_some` does.
--
-- @include agents/lib/caller.lua
-- @include journal/lib/base.lua
-- @include journal/lib/tables.lua
-- @include mailbox/lib/access.lua
-- @include mailbox/lib/inbox.lua
-- @include mailbox/lib/listing.lua
-- @include mailbox/lib/render.lua

local scope = scope_of(caller)
local listing = open_listing(scope)
local total = listing.total

local listed = listing.scan('page', listing.ranges, args.before, args.limit)
local counted = listed
if listed and not total and (args.before or listed.next) then counted = listing.scan('total', listing.ranges) end
if not counted then return { paused = listing.scans } end

local page, next_seq = listing.still_matching(listed.found), listed.next
local fitting = args.full and within_budget(page) or page
if #fitting < #page then page, next_seq = fitting, fitting[#fitting] end

local result = { total = total or counted.count, exact = total ~= nil or not counted.next, next = next_seq }
if args.most_important and next_seq then
  local hidden = {}
  for _, range in ipairs(important_ranges(caller.name)) do
    local important = listing.scan(range.key, { range }, next_seq, args.most_important)
    if not important then return { paused = listing.scans } end
    append(hidden, important.found)
  end
  result.important = render_some(listing.still_matching({ unpack(hidden, 1, math.min(#hidden, args.most_important)) }), scope, {})
end
result.messages = render_some(page, scope, { full = args.full, owner = listing.owner })
return result
