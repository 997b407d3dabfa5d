-- A notice is an answer that Postroom writes for an agent, in the same event as the change that it tells of.

-- A UUID for something that the next event creates.
local function next_uuid()
  local hex = redis.sha1hex(meta.id .. ':' .. head .. ':' .. now)
  return hex:sub(1, 8) .. '-' .. hex:sub(9, 12) .. '-4' .. hex:sub(14, 16) .. '-a' .. hex:sub(18, 20) .. '-' .. hex:sub(21, 32)
end

local function reachable(names, sender)
  local to, seen = {}, { [sender] = true }
  for _, name in ipairs(names) do
    local agent = not seen[name] and load_agent(name)
    if agent and not agent.disabled and not holds(sender, 'block', name) then to[#to + 1] = name end
    seen[name] = true
  end
  return to
end

-- Commits `event` with a notice in reply to the message `about`. `notice` has to, state, subject and
-- text, and may have note and quiet. It quotes nothing of that message, which may yet be purged.
local function commit_with_notice(event, about, notice)
  local to, note = reachable(notice.to, event.by), notice.note or ''
  -- With nobody to tell, a note is still kept, in its writer's outbox.
  if #to == 0 and note == '' then return commit(event) end
  local parent = event_at(about).message
  event.message = {
    id = 'MESSAGE:' .. next_uuid(), from = event.by, to = to, kind = 'answer', notice = notice.state,
    parent = about, in_reply_to = parent.id, thread = parent.thread or parent.id,
    wake = not notice.quiet and 'all' or nil, session = call('HGET', key('agent', event.by), 'session') or nil,
  }
  local text = notice.subject .. '\0' .. notice.text
  return commit(event, note == '' and text or text .. '\n\n' .. note)
end
