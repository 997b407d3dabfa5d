-- Claims the caller's next ready task. Arguments: first_look, heartbeats, sends_per_minute, has_database; optional senders, lease_ms,
-- retry_key.
-- Result: task and attempt, if there is one; otherwise perhaps renew_ms, as for find_arrivals.lua. Or only `paused`.
-- Bound: a STEP of overdue tasks, which it expires, and one task's deliveries.
--
-- @include agents/lib/caller.lua
-- @include agents/lib/names.lua
-- @include agents/lib/presence.lua
-- @include cold/lib/retries.lua
-- @include journal/lib/base.lua
-- @include journal/lib/spare_room.lua
-- @include mailbox/lib/access.lua
-- @include mailbox/lib/messages.lua
-- @include mailbox/lib/rate.lua
-- @include mailbox/lib/recipients.lua
-- @include mailbox/lib/render.lua
-- @include work/lib/expiry.lua
-- @include work/lib/ready.lua
-- @include work/lib/tasks.lua

local me, senders = caller.name, { '*' }
for i, name in ipairs(args.senders or {}) do senders[i] = resolve(name) end

local function claimed(seq, attempt)
  return { task = render_message(seq, scope_of(caller), { full = true }), attempt = attempt }
end

local retry = args.retry_key and 'claim:' .. me .. ':' .. args.retry_key
local earlier, attempt = (retry and recall(retry) or ''):match('(%d+):(%d+)')
if earlier then return claimed(tonumber(earlier), tonumber(attempt)) end

local seq = next_ready(me, senders)
while seq and overdue(message_fields(seq, 'task', 'expires_at')) do
  expire_task(seq)
  if work >= STEP then return { paused = true } end
  seq = next_ready(me, senders)
end
if not seq then return { renew_ms = end_look(caller, not args.first_look) } end

local task = message_state(seq)
check_rate(me, 'claims')
check_spare_room(2 * DELIVERY_BYTES * #task.recipients)
claim_task(task, me, '', args.lease_ms, args.heartbeats)
count_send(me)
attempt = (task.attempts or 0) + 1
if retry then remember(retry, seq .. ':' .. attempt) end
return claimed(seq, attempt)
