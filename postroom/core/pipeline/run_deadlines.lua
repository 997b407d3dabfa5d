-- Expires some overdue tasks. The relay asks again while there are more.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include mailbox/lib/deliveries.lua
-- @include work/lib/tasks.lua

local failure
for _, seq in ipairs(call('ZRANGEBYSCORE', key('expiries'), '-inf', now, 'LIMIT', 0, 200)) do
  local task = message_state(tonumber(seq))
  -- A task whose event is damaged fails before any write, and must not hold up the others.
  local ok, why = pcall(end_task, task, { by = SYSTEM, state = 'expired', to = { task.from, task.assignee } })
  if not ok then
    failure = tostring(why) .. ', at event ' .. seq
    -- It is tried again just often enough to keep its warning in `status`.
    call('ZADD', key('expiries'), now + 45000, seq)
  end
end
if failure then error(failure, 0) end
