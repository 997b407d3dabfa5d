-- Prepares a read of a view. Arguments: view; optional id, of a message that must be readable; optional sender and
-- group, which must exist.
-- Result: scope; sender and group, as stored; id and seq (that message's); caught_up (the view is known to lack nothing
-- in the scope, vectors aside); embedded (nor any vector); written_through (the highest seq written to the view).
-- Bound: one event; and 2,000 ranges with 50,000 look-ups inside Redis's own commands, or a STEP of messages.
--
-- @include agents/lib/caller.lua
-- @include agents/lib/names.lua
-- @include journal/lib/base.lua
-- @include journal/lib/events.lua
-- @include journal/lib/keys.lua
-- @include mailbox/lib/access.lua
-- @include mailbox/lib/inbox.lua
-- @include pipeline/lib/gaps.lua
-- @include pipeline/lib/losses.lua

local MOST_LOOKUPS = 50000

local scope, lookups, ranges = scope_of(caller), 0, nil

-- Whether the scope has none of the `count` seqs in a set or sorted set, and none through `lost`. Where both the
-- debt and the scope are too large to compare, it may have some.
local function is_clear_of(name, count, lost)
  if count + lost == 0 then return true end
  if ranges == nil then ranges = readable_ranges(scope) or false end
  if not ranges then
    if lost > 0 or count > STEP then return false end
    for _, seq in ipairs(call('ZUNION', 1, name)) do
      if work >= STEP or may_read(scope, seq) then return false end
    end
  end
  for _, range in ipairs(ranges or {}) do
    if lost > 0 and call('ZCOUNT', range.key, 1, lost) > 0 then return false end
    lookups = lookups + math.min(count, call('ZCARD', range.key))
    if lookups > MOST_LOOKUPS or call('ZINTERCARD', 2, name, range.key, 'LIMIT', 1) > 0 then return false end
  end
  return true
end

-- Old mail is in none of the ranges that Redis has, so it may be anyone's.
local function has_old_mail(line)
  return call('ZCOUNT', key('line', line), 1, meta.cold) > 0
end

local sender, group = resolve(args.sender), args.group and known_group(args.group, 422)
local written_through = tonumber(call('HGET', key('views'), args.view)) or 0
local seq = args.id and readable_seq(scope, args.id)
local id = seq and event_at(seq).message.id
local owed = key('owed', args.view)
local caught_up = not gap_of(args.view) and not (args.view == 'index' and has_old_mail('words'))
  and is_clear_of(owed, call('SCARD', owed), lost_through(args.view))
local embedded = caught_up and not (args.view == 'index' and gap_of('vectors'))
for _, line in ipairs(args.view == 'index' and { 'vectors', 'backfill', 'failed' } or {}) do
  embedded = embedded and not has_old_mail(line) and is_clear_of(key('line', line), call('ZCARD', key('line', line)), 0)
end
return {
  scope = scope, caught_up = caught_up, embedded = embedded, written_through = written_through, id = id, seq = seq,
  sender = sender, group = group,
}
