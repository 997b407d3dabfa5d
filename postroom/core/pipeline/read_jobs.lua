-- Reads jobs. Arguments: optional id. Result: a list of { job (JSON), step }, newest first.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua

local jobs = {}
for _, id in ipairs(args.id and { args.id } or call('LRANGE', key('jobs'), 0, -1)) do
  local job, step = unpack(call('HMGET', key('job', id), 'job', 'step'))
  if job then jobs[#jobs + 1] = { job = job, step = tonumber(step) } end
end
return jobs
