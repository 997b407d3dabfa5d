-- Starting a session, as a plan (see journal/lib/plans.lua). Old mail is aged first, and the session starts with the last
-- of it. So no session ever finds old work that is not stale yet.
--
-- @include cold/lib/holding.lua
-- @include cold/lib/loans.lua
-- @include journal/lib/base.lua
-- @include journal/lib/commit.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/plans.lua
-- @include journal/lib/ranges.lua
-- @include journal/lib/spare_room.lua
-- @include journal/lib/tables.lua
-- @include mailbox/lib/deliveries.lua
-- @include mailbox/lib/freshness.lua
-- @include mailbox/lib/inbox.lua
-- @include mailbox/lib/marking.lua

-- What a session must age one by one, as { ranges, standing }. Other mail is aged by `through` alone.
local function to_age(agent, through)
  local work_of_old = inbox(agent, { test = function(d) return WORK[d.kind] and d.standing == 'new' end })
  local read_since = inbox(agent, { state = 'read', test = ages })
  for _, range in ipairs(work_of_old) do range.through = through end
  for _, range in ipairs(read_since) do range.after = through end
  local taken_up = inbox(agent, { test = function(d) return d.standing == 'pending' end })
  local read_late = inbox(agent, { state = 'read', test = function(d) return d.standing == 'late' end })
  return {
    { ranges = append(taken_up, work_of_old), standing = 'stale' },
    { ranges = append(read_since, read_late), standing = 'history' },
  }
end

-- The changes that age an agent's mail, and whether they have used up a STEP. Unread mail that came late is first, and
-- its age is that of its offer.
local function age_some(agent, through)
  local changes, aged, cost = {}, {}, 0
  local function age(seq, standing)
    local d = delivery(seq, agent)
    changes[#changes + 1] = change(seq, agent, d, { standing = standing or WORK[d.kind] and 'stale' or 'history' })
    aged[seq], cost = true, cost + 1 + cost_of_return(seq)
    return cost >= STEP
  end
  local offered = call('ZRANGEBYSCORE', key('offered', agent), '-inf', through, 'LIMIT', 0, STEP)
  expect(offered, PREVIEW)
  for _, seq in ipairs(offered) do
    if age(tonumber(seq)) then return changes, true end
  end
  for _, group in ipairs(to_age(agent, through)) do
    for seq in merged(group.ranges, { most = STEP / 5, level = PREVIEW }) do
      if not aged[seq] and age(seq, group.standing) then return changes, true end
    end
  end
  return changes, false
end

-- Gives a session's stale work the mark that its policy asked for. Gives the progress.
local function begin_policy(agent, session, mark, through)
  return begin_plan({ does = 'mark', agent = agent, session = session, mark = mark, among = 'stale', through = through }, mark_step)
end

-- A plan has `through`, the seq up to which mail is old, and may have `key` and `mark`.
-- Its outcome has the new `session`, and with a mark, that plan's progress.
local function start_step(plan, progress)
  local agent = plan.agent
  local changes, more = age_some(agent, plan.through)
  check_room_to_return(changes)
  if more then
    commit({ type = 'aged', by = agent, deliveries = changes })
    return false
  end
  local session = { id = 'SESSION:' .. next_uuid(), key = plan.key, old_through = plan.through }
  commit({ type = 'attached', by = agent, session = session, deliveries = changes })
  progress.session = session.id
  if plan.mark then
    local marking = begin_policy(agent, session.id, plan.mark, head)
    progress.count, progress.unfinished = marking.count, marking.unfinished
    -- A resend finds this, and waits for the marks too.
    if marking.unfinished then call('SET', key('policy', agent), plan.mark) end
  end
  if not progress.unfinished then call('DEL', key('policy', agent)) end
  return true
end
