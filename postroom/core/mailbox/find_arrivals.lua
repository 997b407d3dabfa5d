-- One look for what a wait ends on. Arguments: after, limit, first_look; optional from, in_reply_to.
-- Result: the messages, each with its place, in that order.

local me = authenticate()
local scope, from = scope_of(me), resolve(args.from)
local ranges, matches

if args.in_reply_to then
  ranges = { { key = key('replies', readable_seq(scope, args.in_reply_to)) } }
  matches = function(seq)
    local d = delivery(seq, me.name)
    if not (d and d.state == 'unread' and not d.archived) then return false end
    local claim = not d.wakes and event_at(seq).message.notice
    return not claim and call('HEXISTS', key('message', seq), 'retracted') == 0
  end
else
  local old_through = old_through_of(me.name)
  ranges = waking_ranges(me.name)
  local pair = from and { { key = key('pair', me.name, from, 0) } }
  if pair and size(pair) < size(ranges) then ranges = pair end
  matches = function(seq) return is_waking(delivery(seq, me.name), seq, old_through) end
end

local function wanted(seq)
  return (not from or call('HGET', key('message', seq), 'from') == from) and matches(seq)
end

-- A message's place in the order is its seq, but a released task's is that of its release: `after` must not skip it.
local offered, found = key('offered', me.name), {}
for seq in merged(ranges, { after = args.after }) do
  if wanted(seq) and (args.in_reply_to or not call('ZSCORE', offered, seq)) then found[#found + 1] = { seq, seq } end
  if #found == args.limit then break end
end
if not args.in_reply_to then
  for seq, place in pairs(table_of(call('ZRANGEBYSCORE', offered, args.after + 1, '+inf', 'WITHSCORES'))) do
    if wanted(tonumber(seq)) then found[#found + 1] = { tonumber(seq), tonumber(place) } end
  end
  table.sort(found, function(a, b) return a[2] < b[2] end)
end

local seqs = {}
for i = 1, math.min(#found, args.limit) do seqs[i] = found[i][1] end
local shown = views(within_budget(seqs), scope, { full = true })
for i, message in ipairs(shown) do message.place = found[i][2] end
-- A later look that finds nothing shows the agent nothing, so it must not make the mail that came meanwhile old.
if #shown == 0 and not args.first_look then caller = nil end
return shown
