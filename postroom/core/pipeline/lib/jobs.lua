-- Jobs. Their steps run as timers. The index's run on its own queue, as only that worker can open an Edge index.

local KEPT_JOBS = 100

local function queue_of(view)
  return view == 'index' and 'index' or 'upkeep'
end

local function running_jobs()
  local jobs = {}
  for i, id in ipairs(members(key('jobs', 'running'))) do jobs[i] = cjson.decode(call('HGET', key('job', id), 'job')) end
  return jobs
end

-- `job` is a postroom.core.jobs.Job.
local function add_job(job)
  job.started_at, job.through = now, head
  call('HSET', key('job', job.id), 'job', cjson.encode(job), 'step', 0)
  call('SADD', key('jobs', 'running'), job.id)
  call('ZADD', key('due', queue_of(job.views[1])), now, 'job:' .. job.id)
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
