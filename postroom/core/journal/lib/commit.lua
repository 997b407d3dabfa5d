-- The one way that live state changes: an event is appended, and each of its parts is applied by its feature.
-- Applying reads no clock and no setting, so a replay gives the same state.
-- An event has `v`, `seq`, `type`, `at`, `by`, and any of the parts below. docs/journal.md describes them.
--
-- @include agents/lib/apply.lua
-- @include attachments/lib/apply.lua
-- @include cold/lib/holding.lua
-- @include journal/lib/apply.lua
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include mailbox/lib/apply.lua
-- @include reservations/lib/apply.lua
-- @include webhooks/lib/apply.lua
-- @include work/lib/apply.lua

-- Every part but `message` and `deliveries`. A plain send has none of them, and so its script is spared their functions.
local function apply_other_parts(event)
  if event.agent then apply_agent(event.agent, event) end
  if event.grant then apply_grant(event.grant, event) end
  if event.session then apply_session(event.session, event) end
  if event.offered then apply_offered(event.offered, event) end
  if event.task then apply_task(event.task, event) end
  if event.settled then apply_settled(event.settled, event) end
  if event.closed then apply_closed(event.closed, event) end
  if event.retracted then apply_retracted(event.retracted, event) end
  if event.purged then apply_purged(event.purged, event) end
  if event.webhook then apply_webhook(event.webhook, event) end
  if event.reservation then apply_reservation(event.reservation, event) end
  if event.upload then apply_upload(event.upload, event) end
  if event.steps then apply_steps(event.steps, event) end
end

-- Appends an event, and applies its `message`. `stored` is its JSON, and `text` is its message's text.
local function record_message(event, stored, text)
  local seq = string.format('%d', event.seq) -- Formatted once, since Lua would do so again at each of its many uses.
  call('XADD', key('journal'), seq .. '-0', 'event', stored, 'sum', redis.sha1hex(stored))
  call('HSET', key('meta'), 'seq', seq, 'at', event.at)
  if event.at < meta.at then call('RPUSH', key('clock_steps'), seq) end
  head, meta.at = event.seq, event.at
  if event.message then
    apply_message(event.message, seq, text)
    if event.message.kind == 'task' then apply_new_task(event.message, seq) end
  end
end

-- The same for an event that may concern earlier mail, with its `deliveries`.
local function record_mail(event, stored, text)
  prepare_for(event)
  record_message(event, stored, text)
  if event.deliveries then apply_deliveries(event.deliveries, event) end
end

-- Makes an event the next, and gives its JSON.
local function seal(event, text)
  event.v, event.seq, event.at = FORMAT, head + 1, now
  if event.deliveries and #event.deliveries == 0 then event.deliveries = nil end
  if text then event.message.hash, event.message.size = redis.sha1hex(text), #text end
  return cjson.encode(event)
end

-- As `commit`, for an event whose one part is a message that points to no other.
local function commit_first(event, text)
  record_message(event, seal(event, text), text)
end

-- As `commit`, for an event that has only `message` and `deliveries`.
local function commit_mail(event, text)
  record_mail(event, seal(event, text), text)
end

-- Records what a script has decided, as the next event. Gives its seq.
local function commit(event, text)
  commit_mail(event, text)
  apply_other_parts(event)
  return head
end

-- A UUID for something that the next event creates.
local function next_uuid()
  local hex = redis.sha1hex(meta.id .. ':' .. head .. ':' .. now)
  return hex:sub(1, 8) .. '-' .. hex:sub(9, 12) .. '-4' .. hex:sub(14, 16) .. '-a' .. hex:sub(18, 20) .. '-' .. hex:sub(21, 32)
end
