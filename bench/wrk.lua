-- For wrk: sends the requests in the file that is its argument, in turn, and prints the outcome as JSON.
-- A NUL ends each request. There is no `response` function, since wrk would then copy every answer into Lua.
-- Sixteen tildes in a request become a number that no other request has.

local requests, sent, run = {}, 0, nil

function init(args)
  run = args[2]
  for one in assert(io.open(args[1], 'rb')):read('*a'):gmatch('%Z+') do
    requests[#requests + 1] = { one:match('^(.*)' .. ('~'):rep(16) .. '(.*)$') }
    requests[#requests][1] = requests[#requests][1] or one
  end
end

function request()
  sent = sent + 1
  local before, after = unpack(requests[sent % #requests + 1])
  return after and ('%s%s%08x%s'):format(before, run, sent, after) or before
end

function done(summary, latency)
  local failures = 0
  for _, count in pairs(summary.errors) do failures = failures + count end
  print(('{"answers": %d, "failures": %d, "refusals": %d, "microseconds": %d, "p50": %d}'):format(
    summary.requests, failures, summary.errors.status, summary.duration, latency:percentile(50)))
end
