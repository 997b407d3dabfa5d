-- Reads jobs. Arguments: ids. Result: taken (how many of the ids), and found, a list of { job (JSON), step },
-- with imported_through if the backfill of a later import waits for it (see lib/import_backfill.lua).
-- Bound: one portion, so 512 KiB and one job more.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/portions.lua

local jobs = {}
local taken = read_portion(args.ids, function(id)
  local job, step, waiting = unpack(call('HMGET', key('job', id), 'job', 'step', 'next'))
  local imported_through = waiting and cjson.decode(waiting).through or nil
  if job then jobs[#jobs + 1] = { job = job, step = tonumber(step), imported_through = imported_through } end
  return #(job or '')
end)
return { taken = taken, found = jobs }
