-- Starts a job, unless the same one is running. Arguments: job. Result: the job's JSON.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include pipeline/lib/jobs.lua

local job = args.job
for _, other in ipairs(running_jobs()) do
  local same = true
  for _, field in ipairs({ 'kind', 'view', 'limit', 'repair', 'after' }) do
    same = same and (other[field] == job[field] or (other[field] == cjson.null and job[field] == nil))
  end
  if same then return call('HGET', key('job', other.id), 'job') end
end
add_job(job)
return call('HGET', key('job', job.id), 'job')
