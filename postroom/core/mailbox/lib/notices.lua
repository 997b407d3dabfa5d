-- A notice is an answer that Postroom writes for an agent, in the same event as the change that it tells of.
--
-- @include agents/lib/grants.lua
-- @include journal/lib/base.lua
-- @include journal/lib/commit.lua
-- @include journal/lib/events.lua
-- @include journal/lib/keys.lua

-- Those of `names` who can get mail from `sender`, each once, and without the sender.
local function reachable(names, sender)
  local to, seen = {}, { [sender] = true }
  for _, name in ipairs(names) do
    local agent = not seen[name] and call('HMGET', key('agent', name), 'kind', 'disabled') or {}
    if agent[1] and agent[2] ~= '1' and not holds(sender, 'block', name) then to[#to + 1] = name end
    seen[name] = true
  end
  return to
end

-- Gives `event` a notice in reply to the message whose seq is `about`. `notice` has to, state, subject and
-- text, which is one paragraph. It may have note, quiet, important (for all who get it), and results with results_size.
-- It quotes nothing of that message, since a purge would not reach the copy. It points to its subject.
-- The result is its text, or nil if there is none to write.
local function add_notice(event, about, notice)
  local to, note = reachable(notice.to, event.by), notice.note or ''
  work = work + 5 -- An event and a message cost about as much as five deliveries.
  -- With nobody to tell, a note is still kept, in its writer's outbox.
  if #to == 0 and note == '' then return nil end
  local parent = event_at(about).message
  event.message = {
    id = 'MESSAGE:' .. next_uuid(), from = event.by, to = to, kind = 'answer', notice = notice.state,
    parent = about, in_reply_to = parent.id, thread = parent.thread or parent.id,
    wake = not notice.quiet and 'all' or nil, session = call('HGET', key('agent', event.by), 'session') or nil,
    subject_from = notice.state ~= 'damped' and (not parent.subject_via and parent.subject_from or about) or nil,
    important = notice.important, results = notice.results, results_size = notice.results_size,
  }
  local text = notice.subject .. '\0' .. notice.text
  return note == '' and text or text .. '\n\n' .. note
end

local function commit_with_notice(event, about, notice)
  return commit(event, add_notice(event, about, notice))
end
