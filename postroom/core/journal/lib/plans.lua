-- A change that is too large for one script. Its plan goes into the journal, and then anyone may take its steps, with
-- take_step.lua: the request that made it does, and so does a timer, in case that request has died.
--
-- A plan has `does` and `agent`, and is named by the seq of its event. A step is a function of the plan and its
-- progress, a table that it keeps up to date. It does about a STEP of work, and gives true if that was the last.
-- Progress is bookkeeping, so a plan must also be safe to start again.
--
-- @include journal/lib/base.lua
-- @include journal/lib/commit.lua
-- @include journal/lib/keys.lua

-- The request may come for its outcome after the timer has taken the last step.
local PROGRESS_SECONDS = 3600

local function save_progress(id, progress)
  call('SET', key('progress', id), cjson.encode(progress), 'EX', PROGRESS_SECONDS)
end

-- Leaves the rest of a plan to later steps. Gives its seq.
local function put_off(plan, progress)
  local id = commit({ type = 'steps_begun', by = plan.agent, steps = { plan = plan } })
  save_progress(id, progress)
  return id
end

-- Takes the first step, and gives the progress. If more steps are needed, that has the plan's seq as `unfinished`.
local function begin_plan(plan, step)
  local progress = {}
  if not step(plan, progress) then progress.unfinished = put_off(plan, progress) end
  return progress
end

-- As `begin_plan`, for a request that may find nothing to change. It must then write nothing either, or a loop of it
-- would fill the journal. So until its first change it only gives `paused`, the script's argument to go on from.
local function begin_plan_if_needed(plan, step)
  local progress = args.paused or {}
  if step(plan, progress) then return progress end
  if head == tonumber(meta.seq) then return { paused = progress } end
  progress.unfinished = put_off(plan, progress)
  return progress
end
