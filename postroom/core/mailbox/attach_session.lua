-- Starts a session, unless session_key is the current one's, and reports the caller's mail.
-- Arguments: stale_after_ms; optional session_key; keep, to continue whatever session there is; mark, which the
-- caller is going to give all stale work; marked, once it has done so.
-- Result: agent, session, started, seq, previous_seen, counts, the lists important, new, stale, pending and awaiting,
-- and `asked`, the caller's work that the notices among the important mail are about. It has
-- `mark` until a call says `marked`, so that a repeat of a call that was cut off finishes the marking.
--
-- @include agents/lib/caller.lua
-- @include agents/lib/presence.lua
-- @include journal/lib/base.lua
-- @include journal/lib/commit.lua
-- @include journal/lib/events.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/ranges.lua
-- @include journal/lib/tables.lua
-- @include journal/lib/times.lua
-- @include mailbox/lib/access.lua
-- @include mailbox/lib/deliveries.lua
-- @include mailbox/lib/freshness.lua
-- @include mailbox/lib/inbox.lua
-- @include mailbox/lib/render.lua

local SHOWN = 20
local me = caller

local function start_session(seen_seq)
  local through = tonumber(me.old_through) or 0
  if me.session then through = math.max(through, seen_seq, tonumber(me.session_seq)) end
  through = math.max(through, last_seq_by(now - args.stale_after_ms))

  local changes = {}
  local function age(wanted, how, standing)
    for seq in merged(inbox(me.name, wanted), how) do
      changes[#changes + 1] = change(seq, me.name, delivery(seq, me.name), { standing = standing })
    end
  end
  age({ freshness = 'pending' }, {}, 'stale')
  age({ test = function(d) return WORK[d.kind] and d.standing == 'new' end }, { before = through + 1 }, 'stale')
  age({ state = 'read', test = ages }, { after = through }, 'history')
  local session = { id = 'SESSION:' .. next_uuid(), key = args.session_key, old_through = through }
  commit({ type = 'attached', by = me.name, session = session, deliveries = changes })
  return session.id
end

local seen_at, seen_seq = last_seen(me.name)
local report = { agent = me.name, session = me.session, counts = {} }
report.started = not (me.session and (args.keep or args.session_key == me.session_key))
if report.started then
  report.previous_seen = me.session and (seen_at or tonumber(me.session_at))
  report.session = start_session(seen_seq)
end

local scope = scope_of(me)
for name, ranges in pairs({
  new = inbox(me.name, { freshness = 'new', state = 'unread', archived = false }),
  stale = inbox(me.name, { freshness = 'stale' }),
  pending = inbox(me.name, { freshness = 'pending' }),
  awaiting = { { key = key('awaiting', me.name) } },
}) do
  report.counts[name] = size(ranges)
  report[name] = render_messages(first(ranges, { newest_first = true }, SHOWN), scope, {})
end
local important, leading, asked = important_ranges(me.name), {}, {}
for _, range in ipairs(important) do
  if #leading < SHOWN then append(leading, first({ range }, { newest_first = true }, SHOWN - #leading)) end
end
for _, seq in ipairs(leading) do
  local message = event_at(seq).message
  if message.notice then asked[#asked + 1] = message.parent end
end
report.counts.important = size(important)
report.important, report.asked = render_messages(leading, scope, {}), render_messages(asked, scope, {})
report.counts.history = size(inbox(me.name, { freshness = 'history', state = 'unread', archived = false }))
report.counts.quarantined = size(inbox(me.name, { state = 'quarantined', archived = false }))

local policy = key('policy', me.name)
if report.started or args.marked then call('DEL', policy) end
if report.started and args.mark and report.counts.stale > 0 then call('SET', policy, args.mark) end
report.mark = call('GET', policy) == args.mark and args.mark or nil
report.seq = report.started and head or tonumber(me.session_seq)
return report
