-- Marking many deliveries, as a plan (see journal/lib/plans.lua), and the limits on marks.
--
-- @include cold/lib/loans.lua
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/ranges.lua
-- @include journal/lib/spare_room.lua
-- @include mailbox/lib/deliveries.lua
-- @include mailbox/lib/inbox.lua
-- @include mailbox/lib/marks.lua
-- @include mailbox/lib/rate.lua
-- @include work/lib/moves.lua

local function undecided(d)
  return is_open(d) or d.state == 'quarantined'
end

-- The deliveries that each mark may change, and two other sets that a plan may name as `among`.
local CANDIDATES = {
  read = { state = 'unread' },
  done = { test = function(d) return not declined(d) and not (d.kind == 'task' and is_open(d)) end },
  archived = { archived = false },
  unarchived = { archived = true },
  resumed = { test = undecided, only_open = true },
  quarantined = { test = is_open },
  abandoned = { test = undecided, only_open = true },
  stale = { freshness = 'stale' },
  tasks = { kind = 'task', test = undecided, only_open = true },
}

local TELLS_SENDER = { quarantined = true, abandoned = true }

-- These seqs, less the mail that was sent before `through` and arrived after it, which its recipient may not have seen.
local function arrived_by(through, agent, seqs)
  local offered, kept = key('offered', agent), {}
  if call('ZCOUNT', offered, through + 1, '+inf') == 0 then return seqs end
  for _, seq in ipairs(seqs) do
    local later = seq < through and (tonumber(call('ZSCORE', offered, seq)) or 0) > through
    if not (later and delivery(seq, agent).standing == 'late') then kept[#kept + 1] = seq end
  end
  return kept
end

-- A plan has `mark`, and either `seqs`, in order, or `through` and perhaps `among`. It passes over what refuses the mark.
-- Its progress has `count`, of the deliveries changed, and `after`, the last seq that it has dealt with.
local function mark_step(plan, progress)
  local seqs, found, after, most = {}, {}, progress.after or 0, STEP
  if plan.seqs then
    for _, seq in ipairs(plan.seqs) do seqs[#seqs + 1] = seq > after and seq or nil end
  else
    local ranges = inbox(plan.agent, CANDIDATES[plan.among or plan.mark])
    -- Old mail has to come back, so a step changes less of it.
    if after < meta.cold and may_be_old(ranges) then most = STEP / 5 end
    found = first(ranges, { after = after, before = plan.through + 1, level = PREVIEW }, most)
    seqs = plan.among and found or arrived_by(plan.through, plan.agent, found)
  end
  local _, count, taken = mark_some(plan.agent, seqs, plan.mark)
  progress.count, progress.after = (progress.count or 0) + count, taken == #seqs and found[#found] or seqs[taken] or after
  return taken == #seqs and #found < most
end

-- Refuses the marks that a loop could repeat, for this many deliveries. Each of the others ends something, or undoes one of these.
local function check_mark_limits(agent, mark, count)
  if count > 0 and mark == 'quarantined' then
    check_rate(agent, 'marks that tell the sender')
    check_spare_room(count * EVENT_BYTES)
  elseif count > 0 and mark == 'unarchived' then
    check_spare_room(count * DELIVERY_BYTES)
  end
end
