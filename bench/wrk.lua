-- For wrk: sends the requests in the file that is its argument, in turn, and prints the outcome as JSON.
-- A NUL ends each request. There is no `response` function, since wrk would then copy every answer into Lua.

local requests, sent = {}, 0

function init(args)
  for one in assert(io.open(args[1], 'rb')):read('*a'):gmatch('%Z+') do requests[#requests + 1] = one end
end

function request()
  sent = sent + 1
  return requests[sent % #requests + 1]
end

function done(summary, latency)
  local failures = 0
  for _, count in pairs(summary.errors) do failures = failures + count end
  print(('{"answers": %d, "failures": %d, "microseconds": %d, "p50": %d}'):format(
    summary.requests, failures, summary.duration, latency:percentile(50)))
end
