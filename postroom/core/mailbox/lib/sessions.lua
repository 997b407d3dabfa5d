-- Starting a session, as a plan (see journal/lib/plans.lua). Old mail is aged first, and the session starts with the last
-- of it. So no session ever finds old work that is not stale yet.
--
-- @include journal/lib/base.lua
-- @include journal/lib/commit.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/plans.lua
-- @include journal/lib/ranges.lua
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

-- The changes that age unread mail which came late, up to a STEP of it. Its age is that of its offer.
local function age_offered(agent, through)
  local changes = {}
  for i, seq in ipairs(call('ZRANGEBYSCORE', key('offered', agent), '-inf', through, 'LIMIT', 0, STEP)) do
    local d = delivery(seq, agent)
    changes[i] = change(tonumber(seq), agent, d, { standing = WORK[d.kind] and 'stale' or 'history' })
  end
  return changes
end

-- Gives a session's stale work the mark that its policy asked for. Gives the progress.
local function begin_policy(agent, session, mark, through)
  return begin_plan({ does = 'mark', agent = agent, session = session, mark = mark, among = 'stale', through = through }, mark_step)
end

-- A plan has `through`, the seq up to which mail is old, and may have `key` and `mark`.
-- Its outcome has the new `session`, and with a mark, that plan's progress.
local function start_step(plan, progress)
  local agent = plan.agent
  local changes, aged = age_offered(agent, plan.through), {}
  for _, changed in ipairs(changes) do aged[changed.seq] = true end
  for _, group in ipairs(to_age(agent, plan.through)) do
    for seq in merged(group.ranges, {}) do
      if #changes == STEP then break end
      if not aged[seq] then changes[#changes + 1] = change(seq, agent, delivery(seq, agent), { standing = group.standing }) end
    end
  end
  if #changes == STEP then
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
