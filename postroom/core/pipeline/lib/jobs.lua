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

local function running_jobs()
  local jobs = {}
  for i, id in ipairs(members(key('jobs', 'running'))) do jobs[i] = cjson.decode(call('HGET', key('job', id), 'job')) end
  return jobs
end

-- Starts a job, and forgets the oldest finished ones. `job` is a JobState, from pipeline/job_state.py.
local function add_job(job)
  job.started_at, job.through = now, head
  call('HSET', key('job', job.id), 'job', cjson.encode(job), 'step', 0)
  call('SADD', key('jobs', 'running'), job.id)
  set_timer(queue_of(job.views[1]), 'job:' .. job.id, now)
  call('LPUSH', key('jobs'), job.id)
  while call('LLEN', key('jobs')) > KEPT_JOBS and not has(key('jobs', 'running'), call('LINDEX', key('jobs'), -1)) do
    call('DEL', key('job', call('RPOP', key('jobs'))))
  end
end

-- Notes that a view may lack anything, until a job has shown otherwise.
local function owe_everything(view)
  for start = 0, call('ZCARD', key('messages')) - 1, 1000 do
    call('SADD', key('owed', view), unpack(call('ZRANGE', key('messages'), start, start + 999)))
  end
  if view == 'graph' then call('SUNIONSTORE', key('owed', 'agents'), key('agents')) end
  call('HDEL', key('views'), view)
end
