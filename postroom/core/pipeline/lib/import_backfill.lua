-- The backfill that an import starts. One runs at a time, and at most one more waits for it to end.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include pipeline/lib/jobs.lua

-- Has the index filled from the event after `job.after`. A running backfill may be past that point, or about to end,
-- so `job` is then kept as its `next`.
local function backfill_import(job)
  for _, other in ipairs(running_jobs()) do
    if type(other.after) == 'number' then
      local waiting = call('HGET', key('job', other.id), 'next')
      if waiting then job.after = math.min(job.after, cjson.decode(waiting).after) end
      job.through = head
      return call('HSET', key('job', other.id), 'next', cjson.encode(job))
    end
  end
  add_job(job)
end

-- Starts the backfill that waited for a job, unless that job has covered its events after all.
local function start_next_job(id)
  local stored, waiting = unpack(call('HMGET', key('job', id), 'job', 'next'))
  if not waiting then return end
  call('HDEL', key('job', id), 'next')
  local ended, job = cjson.decode(stored), cjson.decode(waiting)
  if ended.state ~= 'done' or job.after < ended.after or job.through > ended.through then add_job(job) end
end
