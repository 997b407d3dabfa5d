-- The index of the tasks that an agent could claim now. Its members sort in the order of claiming: by priority, then age.
-- Each task is there twice, under its sender and under `*`, so that a claim finds the first of either at once.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua

-- Whether this delivery's task is ready for its recipient, unless that holds it already.
local function may_claim(d)
  return d.kind == 'task' and (d.standing == 'new' or d.standing == 'late' or d.standing == 'pending')
end

local function file_ready(agent, seq, sender, priority, ready)
  local rank = priority == 'urgent' and 1 or priority == 'high' and 2 or priority == 'low' and 4 or 3
  local place = string.format(' %d%014d', rank, seq)
  if ready then return call('ZADD', key('ready', agent), 0, '*' .. place, 0, sender .. place) end
  call('ZREM', key('ready', agent), '*' .. place, sender .. place)
end

-- The seq of the task that this agent should claim next, among those of these senders.
local function next_ready(agent, senders)
  local best
  for _, sender in ipairs(senders) do
    local found = call('ZRANGEBYLEX', key('ready', agent), '[' .. sender .. ' ', '(' .. sender .. '!', 'LIMIT', 0, 1)[1]
    local place = found and found:sub(#sender + 2)
    if place and (not best or place < best) then best = place end
  end
  work = work + #senders / 4
  return best and tonumber(best:sub(2))
end
