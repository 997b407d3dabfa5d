-- Reads jobs. Arguments: ids. Result: taken (how many of the ids), and found, a list of { job (JSON), step }.
-- Bound: one portion, so 512 KiB and one job more.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/portions.lua

local jobs = {}
local taken = read_portion(args.ids, function(id)
  local job, step = unpack(call('HMGET', key('job', id), 'job', 'step'))
  if job then jobs[#jobs + 1] = { job = job, step = tonumber(step) } end
  return #(job or '')
end)
return { taken = taken, found = jobs }
