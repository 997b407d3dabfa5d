-- Open work is a message that something may still happen to. It never leaves Redis, and retention never erases it.
-- What has stopped being open work never is so again.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include mailbox/lib/deliveries.lua

-- Takes all of a message's fields.
local function is_open_work(seq, fields)
  if fields.task then return OPEN_TASK[fields.task] or call('ZSCORE', key('deadlines'), 'dependents:' .. seq) end
  if fields.scheduled or tonumber(fields.open or 0) > 0 then return true end
  -- A question that was set aside may be resumed.
  for field, bucket in pairs(fields.kind == 'question' and not (fields.retracted or fields.closed_by) and fields or {}) do
    if field:sub(1, 1) == '@' and bucket:find('^question:quarantined:') then return true end
  end
  return false
end
