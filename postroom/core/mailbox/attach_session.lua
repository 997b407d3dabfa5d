-- Starts a session, unless session_key is the current one's, and reports the caller's mail.
-- Arguments: stale_after_ms, sends_per_minute; optional session_key; keep, to continue whatever session there is; mark,
-- to give all stale work; marked, once the plan that gives it has ended.
-- Result: started, previous_seen, and the progress of the plan. Unless it must be called again for it, also `report`: agent, session,
-- counts, the lists important, new, stale, pending and awaiting, and `asked`, the caller's work that the notices among the
-- important mail are about.
-- Bound: a STEP of work, and one task's deliveries more; the rest is a plan. The report has 120 messages, as `render_some` gives them.
--
-- @include agents/lib/caller.lua
-- @include agents/lib/presence.lua
-- @include cold/lib/loans.lua
-- @include journal/lib/base.lua
-- @include journal/lib/events.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/plans.lua
-- @include journal/lib/ranges.lua
-- @include journal/lib/spare_room.lua
-- @include journal/lib/tables.lua
-- @include journal/lib/times.lua
-- @include mailbox/lib/access.lua
-- @include mailbox/lib/inbox.lua
-- @include mailbox/lib/marking.lua
-- @include mailbox/lib/rate.lua
-- @include mailbox/lib/render.lua
-- @include mailbox/lib/sessions.lua

local SHOWN = 20
local me = caller

local function check_limits(stale, aged, undecided_work)
  -- Abandoning ends that work, so it always goes through. An overdue task is only the clock's to end.
  if args.mark ~= 'abandoned' or undecided_work <= call('ZCOUNT', key('deadlines'), '-inf', now) then
    if stale > 0 then check_rate(me.name .. ':sessions', 'sessions that make work stale') end
    local each = args.mark == 'quarantined' and EVENT_BYTES or args.mark and DELIVERY_BYTES or 0
    check_spare_room((stale + aged) * DELIVERY_BYTES + undecided_work * each)
  end
end

-- If it has none, then where among old mail its session begins makes no difference.
local function has_old_mail_after(seq)
  if seq >= meta.cold then return false end
  local ranges = inbox(me.name, {})
  for _, range in ipairs(ranges) do range.after, range.through = seq, meta.cold end
  return size(ranges) + call('ZCOUNT', key('offered', me.name), seq + 1, meta.cold) > 0
end

local function start_session()
  local seen_at, seen_seq = last_seen(me.name)
  local through = tonumber(me.old_through) or 0
  if me.session then through = math.max(through, seen_seq, tonumber(me.session_seq)) end
  through = math.max(through, last_seq_by(began - args.stale_after_ms, has_old_mail_after(through) and through or meta.cold))
  local groups = to_age(me.name, through)
  local stale = size_in_redis(groups[1].ranges)
  local undecided_work = stale + size(inbox(me.name, { freshness = 'stale' }))
  check_limits(stale, size_in_redis(groups[2].ranges) + call('ZCOUNT', key('offered', me.name), '-inf', through), undecided_work)
  local result = begin_plan({
    does = 'start', agent = me.name, session = me.session, through = through, key = args.session_key, mark = args.mark,
  }, start_step)
  if stale > 0 then count_send(me.name .. ':sessions') end
  if TELLS_SENDER[args.mark] and undecided_work > 0 then count_send(me.name) end
  result.started, result.previous_seen = true, me.session and (seen_at or tonumber(me.session_at))
  return result
end

local function report(session)
  local found, scope = { agent = me.name, session = session, counts = {} }, scope_of(me)
  for name, ranges in pairs({
    new = inbox(me.name, { freshness = 'new', state = 'unread', archived = false }),
    stale = inbox(me.name, { freshness = 'stale' }),
    pending = inbox(me.name, { freshness = 'pending' }),
    awaiting = { { key = key('awaiting', me.name) } },
  }) do
    found.counts[name] = size(ranges)
    found[name] = render_some(first(ranges, { newest_first = true, level = PREVIEW }, SHOWN), scope, {})
  end
  local important, leading, asked = important_ranges(me.name), {}, {}
  for _, range in ipairs(important) do
    if #leading < SHOWN then append(leading, first({ range }, { newest_first = true, level = PREVIEW }, SHOWN - #leading)) end
  end
  for _, seq in ipairs(leading) do
    local message = event_at(seq).message
    if message.notice and message.parent then asked[#asked + 1] = message.parent end
  end
  found.counts.important = size(important)
  found.important, found.asked = render_some(leading, scope, {}), render_some(asked, scope, {})
  found.counts.history = size(inbox(me.name, { freshness = 'history', state = 'unread', archived = false }))
  found.counts.quarantined = size(inbox(me.name, { state = 'quarantined', archived = false }))
  return found
end

local policy, result = key('policy', me.name), {}
if not (me.session and (args.keep or args.session_key == me.session_key)) then
  result = start_session()
elseif args.mark and call('GET', policy) == args.mark then
  result = begin_policy(me.name, me.session, args.mark, tonumber(me.session_seq))
  if not result.unfinished then call('DEL', policy) end
elseif args.marked then
  call('DEL', policy)
end
-- Until it has its report the caller has seen nothing, and a resend must find the same mail old.
-- A report may need old mail, which a script can ask for only before its first event.
if result.unfinished or (meta.cold > 0 and head > tonumber(meta.seq)) then
  caller.counts_as_seen = false
else
  result.report = report(result.session or me.session)
end
return result
