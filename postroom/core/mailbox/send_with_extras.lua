-- Sends a message that has `deliver_at`, `depends_on`, `forward`, `supersedes`, attachments, `cc` or `reply_all`. It is
-- apart from send_in_thread.lua, so that other sends do not pay for those.
-- Arguments: the same, and extras, which has `limits`, and may have cc, reply_all and attachments (the uploads' ids).
-- Result: the same, with blocked_by for a blocked task.
-- Bound: as a send, with a second delivery for each recipient, its prerequisites, its uploads and a chain of forwards.
--
-- @include agents/lib/caller.lua
-- @include attachments/lib/uploads.lua
-- @include cold/lib/loans.lua
-- @include journal/lib/base.lua
-- @include journal/lib/commit.lua
-- @include journal/lib/events.lua
-- @include mailbox/lib/access.lua
-- @include mailbox/lib/addresses.lua
-- @include mailbox/lib/deliveries.lua
-- @include mailbox/lib/linking.lua
-- @include mailbox/lib/messages.lua
-- @include mailbox/lib/replying.lua
-- @include mailbox/lib/sending.lua
-- @include work/lib/dependencies.lua
-- @include work/lib/describe.lua

local m, extras, scope = args.message, args.extras, scope_of(caller)

-- Fills in `needs`, `blocked`, and the ids in `depends_on`. Gives the prerequisites that can no longer be completed.
local function find_prerequisites()
  local given, seen, dead = m.depends_on, {}, {}
  m.depends_on, m.needs = {}, {}
  for _, id in ipairs(given) do
    local seq = seq_of(id, WHOLE, given)
    if not (seq and may_read(scope, seq)) then
      refuse(404, 'not_found', '`depends_on` has ' .. id .. ', and no message that you may read has this id.')
    end
    local kind, state = message_fields(seq, 'kind', 'task')
    if not state then
      refuse(422, 'not_a_task', '`depends_on` has ' .. id .. ', whose kind is ' .. kind .. '. Only a task can be waited for.')
    end
    if not seen[seq] then
      seen[seq], m.needs[#m.needs + 1], m.depends_on[#m.needs + 1] = true, seq, tonumber(id) and event_at(seq).message.id or id
      if state ~= 'completed' then m.blocked, dead[#dead + 1] = true, not OPEN_TASK[state] and seq or nil end
    end
  end
  return dead
end

local function send()
  if m.deliver_at and m.deliver_at <= now then
    refuse(422, 'invalid_request', '`deliver_at` is already past. Give a later time, with its time zone, or leave it out.')
  end
  local dead = m.depends_on and find_prerequisites() or {}
  local to, cc = stored_names(args.to), stored_names(extras.cc)
  if extras.reply_all then to, cc = everyone_on(readable_seq(scope, m.in_reply_to), to, cc, extras.limits) end
  if m.forward then link_forward(m, scope, extras.limits) end
  if m.supersedes then link_superseded(m, scope, extras.limits) end
  m.uploads = extras.attachments and own_uploads(extras.attachments)
  local event = commit_reply(m, commit, m.needs and #m.needs + 1 or 0, to, cc)
  if #dead > 0 then tell_of_dead_end(event.seq, dead) end
  if not m.deliver_at then tell_of_results(event.seq, m.recipients or m.to) end
  return accepted(event)
end

local sent = with_unread(earlier_send(m) or send())
if m.kind == 'task' then sent.blocked_by = describe_task(sent.seq, scope).blocked_by end
return sent
