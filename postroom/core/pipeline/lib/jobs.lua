-- Jobs. Each step of one runs as a timer. The index's steps run on the index queue, because only that worker
-- can open a Qdrant Edge index.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/tables.lua
-- @include pipeline/lib/timers.lua

local KEPT_JOBS = 100

local function queue_of(view)
  return view == 'index' and 'index' or 'upkeep'
end

-- Each without its receipt, which may be large. A job has no summary until its first step is saved.
local function running_jobs()
  local jobs = {}
  for i, id in ipairs(members(key('jobs', 'running'))) do
    jobs[i] = cjson.decode(call('HGET', key('job', id), 'summary') or call('HGET', key('job', id), 'job'))
  end
  return jobs
end

-- Starts a job, and forgets the oldest finished ones. `job` is a JobState, from pipeline/job_state.py.
local function add_job(job)
  job.started_at, job.through = now, head
  call('HSET', key('job', job.id), 'job', cjson.encode(job), 'step', 0)
  call('SADD', key('jobs', 'running'), job.id)
  set_timer(queue_of(job.views[1]), 'job:' .. job.id, now)
  call('LPUSH', key('jobs'), job.id)
  for _, id in ipairs(call('LRANGE', key('jobs'), KEPT_JOBS, 3 * KEPT_JOBS)) do
    if not has(key('jobs', 'running'), id) then
      call('LREM', key('jobs'), -1, id)
      call('UNLINK', key('job', id))
    end
  end
end
