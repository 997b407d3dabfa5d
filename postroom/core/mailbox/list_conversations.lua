-- Lists the newest matching message of each thread, newest first. Arguments: those of lib/listing.lua; limit; optional before.
-- Result: messages; archived, the seqs of those that the mailbox's owner has archived; next (a seq); head, the
-- journal's; and others, if the mailbox is not the caller's. Or only `paused`, to be called again with.
-- Bound: as list_messages.lua, and up to 500 later messages of one thread.
--
-- @include agents/lib/caller.lua
-- @include agents/lib/names.lua
-- @include cold/lib/sets.lua
-- @include journal/lib/base.lua
-- @include journal/lib/events.lua
-- @include journal/lib/ranges.lua
-- @include mailbox/lib/access.lua
-- @include mailbox/lib/deliveries.lua
-- @include mailbox/lib/listing.lua
-- @include mailbox/lib/render.lua

local MOST_LATER = 500
local scope = scope_of(caller)
local listing = open_listing(scope)
local seen = listing.scans.threads or {}
listing.scans.threads = seen

local function was_on_earlier_page(thread)
  local looked = 0
  for later in merged({ thread_range(thread) }, { after = args.before - 1 }) do
    if listing.matches(later) then return true end
    looked, work = looked + 1, work + 1
    if looked == MOST_LATER then break end
  end
  return false
end

local function is_newest(seq)
  local m = event_at(seq).message
  local thread = m.thread or m.id
  if seen[thread] then return false end
  seen[thread] = true
  return not (args.before and was_on_earlier_page(thread))
end

local listed = listing.scan('page', listing.ranges, args.before, args.limit, is_newest)
if not listed then return { paused = listing.scans } end

local page, archived = listing.still_matching(listed.found), {}
for _, seq in ipairs(page) do
  local d = delivery(seq, listing.owner or caller.name)
  archived[#archived + 1] = d and d.archived and seq or nil
end
return {
  messages = render_some(page, scope, { owner = listing.owner }), archived = archived, next = listed.next, head = head,
  others = args.mailbox and stored_name(args.mailbox) ~= caller.name or nil,
}
