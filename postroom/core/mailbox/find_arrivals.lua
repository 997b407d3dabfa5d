-- Looks once for the mail that ends a wait. Arguments: after, limit, first_look, full, passive, important; optional
-- min_priority, sender, in_reply_to, paused.
-- Result: messages, each with its `place` in the order of arrival, in that order; renew_ms, the time within which the
-- waiter must look again, to stay connected or to keep a lease. Or only `paused`, to be called again with.
-- Bound: it looks at a STEP of new mail and a STEP of offered mail, and gives a page as `render_some` does.
--
-- @include agents/lib/caller.lua
-- @include agents/lib/connected.lua
-- @include agents/lib/names.lua
-- @include agents/lib/presence.lua
-- @include cold/lib/loans.lua
-- @include cold/lib/sets.lua
-- @include journal/lib/base.lua
-- @include journal/lib/events.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/ranges.lua
-- @include mailbox/lib/access.lua
-- @include mailbox/lib/deliveries.lua
-- @include mailbox/lib/freshness.lua
-- @include mailbox/lib/important.lua
-- @include mailbox/lib/inbox.lua
-- @include mailbox/lib/messages.lua
-- @include mailbox/lib/priorities.lua
-- @include mailbox/lib/render.lua

local me = caller
local scope, from = scope_of(me), resolve(args.sender)
local ranges, matches

-- Ranges that list more than is wanted need the database only if the exact ones do.
local function in_place_of(exact, wider)
  for _, range in ipairs(wider) do range.none_old = not may_be_old(exact) end
  return wider
end

if args.in_reply_to then
  local asked = readable_seq(scope, args.in_reply_to)
  ranges = { linked_range('replies', asked), linked_range('followups', asked) }
  matches = function(seq)
    if not (lists(ranges[1], seq) or lists(ranges[2], seq)) then return false end
    local d = delivery(seq, me.name)
    if not (d and d.state == 'unread' and not d.archived and d.standing ~= 'blocked') then return false end
    -- The one quiet notice is that of a claim, which is no answer.
    local claim = not d.wakes and event_at(seq).message.notice
    return not claim and not message_fields(seq, 'retracted')
  end
elseif args.important then
  local old_through = old_through_of(me.name)
  local fresh = meta.cold > 0 and inbox(me.name, { state = 'unread', archived = false, freshness = 'new' }) or {}
  ranges = in_place_of(fresh, important_ranges(me.name))
  -- Quiet mail counts too, so that a working agent hears of an urgent broadcast.
  matches = function(seq)
    local d = delivery(seq, me.name)
    return d.state == 'unread' and not d.archived and freshness(d, seq, old_through) == 'new'
  end
else
  local old_through = old_through_of(me.name)
  ranges = waking_ranges(me.name)
  local pair = from and { { key = key('pair', me.name, from, 0) } }
  if pair and size(pair) < size(ranges) then ranges = in_place_of(ranges, pair) end
  -- Waking mail that is high or urgent is always important, so those indexes hold all that such a wait can want.
  if reaches(args.min_priority or 'low', 'high') then
    local important = important_ranges(me.name)
    if args.min_priority == 'urgent' then important = { important[1] } end
    if size(important) < size(ranges) then ranges = in_place_of(ranges, important) end
  end
  matches = function(seq) return is_waking(delivery(seq, me.name), seq, old_through) end
end

local function wanted(seq)
  if not (from or args.important or args.min_priority) then return matches(seq) end
  local sender, priority, asker = message_fields(seq, 'from', 'priority', 'asker')
  if args.important and not important_key(me.name, priority, asker) then return false end
  return (not from or sender == from) and reaches(priority, args.min_priority) and matches(seq)
end

-- A message's place in the order is its seq. One that was released or offered later takes the seq of that event as its
-- place, so that a waiter whose `after` is past the message still gets it.
local offered, found, after, stopped_at = key('offered', me.name), {}, args.after, nil
if args.paused then
  after = args.paused.after
  for _, earlier in ipairs(args.paused.found) do found[#found + 1] = wanted(earlier[1]) and earlier or nil end
end
for seq in merged(#found < args.limit and ranges or {}, { after = after, most = args.limit, level = PREVIEW }) do
  if wanted(seq) and not call('ZSCORE', offered, seq) then found[#found + 1] = { seq, seq } end
  work = work + 1
  if #found == args.limit then break end
  if work >= STEP then
    stopped_at = seq
    break
  end
end
local released = call('ZRANGEBYSCORE', offered, after + 1, stopped_at or '+inf', 'WITHSCORES', 'LIMIT', 0, STEP)
local late = {}
for i = 1, #released, 2 do late[#late + 1] = released[i] end
expect(late, STATE)
for i = 1, #released, 2 do
  if wanted(tonumber(released[i])) then found[#found + 1] = { tonumber(released[i]), tonumber(released[i + 1]) } end
end
if #released == 2 * STEP then stopped_at = tonumber(released[#released]) end
table.sort(found, function(a, b) return a[2] < b[2] end)
while stopped_at and #found > 0 and found[#found][2] > stopped_at do found[#found] = nil end
if stopped_at and #found < args.limit then
  caller.counts_as_seen = false
  return { paused = { after = stopped_at, found = found } }
end

local seqs = {}
for i = 1, math.min(#found, args.limit) do seqs[i] = found[i][1] end
local shown = render_some(args.full and within_budget(seqs) or seqs, scope, { full = args.full })
for i, message in ipairs(shown) do message.place = found[i][2] end
-- A later look that finds nothing shows the agent nothing, so it must not make the mail that came meanwhile old.
local renew_ms = end_look(me, #shown == 0 and not args.first_look)
return { messages = shown, renew_ms = args.passive and stay_connected(me.name) or renew_ms }
