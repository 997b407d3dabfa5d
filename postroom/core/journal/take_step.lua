-- Takes one step of a plan (see lib/plans.lua). Arguments: id; without it, any plan, and it sets its own timer.
-- Result: the plan's progress, with `unfinished` while a plan goes on, or `stopped` if it ended short of its last step.
-- Bound: a STEP of work, and one task's deliveries more.
--
-- @include agents/lib/agents.lua
-- @include journal/lib/base.lua
-- @include journal/lib/commit.lua
-- @include journal/lib/events.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/plans.lua
-- @include journal/lib/tables.lua
-- @include mailbox/lib/marking.lua
-- @include mailbox/lib/sessions.lua
-- @include pipeline/lib/timers.lua
-- @include work/lib/queues.lua

-- The step of each kind of plan.
local STEPS = { mark = mark_step, start = start_step, follow = follow_step }

-- A plan is dropped once what it was made for is over: the agent's session, or its being disabled.
-- One that follows groups looks at the agent's membership at each step.
local function still_wanted(plan)
  if plan.groups then return true end
  local agent = load_agent(plan.agent)
  if plan.disabled then return agent.disabled end
  return agent.session == plan.session
end

local function step(id, progress)
  local plan = event_at(id).steps.plan
  if still_wanted(plan) then return STEPS[plan.does](plan, progress) end
  progress.stopped = true
  return true
end

local id = args.id or tonumber(call('SRANDMEMBER', key('unfinished')))
if not id then return { stopped = true } end
local saved, unfinished = call('GET', key('progress', id)), has(key('unfinished'), id)
local progress = saved and cjson.decode(saved) or { stopped = not unfinished or nil }
if not unfinished then return progress end

-- A plan that meets a damaged message would fail there for ever, so it is ended, and the failure is raised.
local ok, outcome = pcall(step, id, progress)
-- One that lacks old mail, or room for it, has changed nothing.
if not ok and type(outcome) == 'table' and outcome.problem and outcome.problem.status > 500 then error(outcome) end
if not ok then progress.stopped = true end
if outcome then commit({ type = 'steps_ended', by = SYSTEM, steps = { ended = id } }) end
save_progress(id, progress)
if not args.id and call('EXISTS', key('unfinished')) == 1 then set_timer('upkeep', 'steps', now) end
if not ok then error(outcome, 0) end
if not outcome then progress.unfinished = id end
return progress
