-- Starts a job, unless the same one is running. Arguments: job. Result: the job's JSON.
-- Bound: the summaries of the running jobs, which are about 100 at most, and one receipt.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include pipeline/lib/jobs.lua

local job = args.job
local running = running_jobs()
for _, other in ipairs(running) do
  local same = true
  for _, field in ipairs({ 'kind', 'view', 'limit', 'repair', 'after', 'fills_gap' }) do
    same = same and (other[field] == job[field] or (other[field] == cjson.null and job[field] == nil))
  end
  if same then return call('HGET', key('job', other.id), 'job') end
end
-- Only `limit` can make any number of different jobs.
if job.limit and #running >= KEPT_JOBS then
  refuse(409, 'too_many_jobs', #running .. ' jobs are running. Wait for one to end, or ask for this one without a limit.')
end
add_job(job)
return call('HGET', key('job', job.id), 'job')
