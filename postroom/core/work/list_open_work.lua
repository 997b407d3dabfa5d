-- The open questions and tasks that the caller may read, sender by sender. Arguments: patience_ms; optional sender
-- and after (a seq), as the step before gave them.
-- Result: found, each { seq, priority, column, holder, owing, trouble }; and sender and after, if there may be more.
-- `column` is a task's on the board, or `questions`. `owing` is who must act next, as far as the caller may know.
-- `trouble` is given only to one who can settle it: see workload.py.
-- Bound: the roster's names, a STEP of work, and one message's deliveries and prerequisites more.
--
-- @include agents/lib/caller.lua
-- @include agents/lib/presence.lua
-- @include journal/lib/base.lua
-- @include journal/lib/events.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/ranges.lua
-- @include journal/lib/tables.lua
-- @include journal/lib/times.lua
-- @include mailbox/lib/access.lua
-- @include mailbox/lib/deliveries.lua
-- @include mailbox/lib/messages.lua
-- @include mailbox/lib/recipients.lua
-- @include work/lib/columns.lua
-- @include work/lib/dependencies.lua
-- @include work/lib/moves.lua

local scope, found, absent = scope_of(caller), {}, {}
local inboxes, long_ago = set_of(scope.inboxes), last_seq_by(now - args.patience_ms, meta.cold)

-- Open work keeps its own event in Redis. That of an offer may have left, and then counts as long ago.
local function has_waited_long(m)
  if not m.offered and m.seq <= meta.cold then return event_at(m.seq).at <= now - args.patience_ms end
  return tonumber(m.offered or m.seq) <= long_ago
end

-- A person is never gone: nobody expects one to keep calling.
local function is_gone(name)
  if absent[name] == nil then
    local present, connected = presence(name)
    absent[name] = present == 'away' and not connected and call('HGET', key('agent', name), 'kind') == 'agent'
    work = work + 1
  end
  return absent[name]
end

local function every(names, test)
  for _, name in ipairs(names) do
    if not test(name) then return false end
  end
  return true
end

local function owing_of(m)
  if m.assignee then return { m.task == 'input_required' and m.from or m.assignee } end
  local names = {}
  for _, name in ipairs(m.recipients) do
    local d = m.deliveries[name]
    local known = scope.everything or m.from == scope.agent or inboxes[name]
    if known and (is_open(d) or (m.task and d.state == 'quarantined' and not out_of_task(d))) then names[#names + 1] = name end
  end
  return names
end

local function will_never_start(seq)
  for _, needed in ipairs(needs_of(seq)) do
    local state = message_fields(needed, 'task')
    work = work + 1 / 4
    if state ~= 'completed' and not OPEN_TASK[state] then return true end
  end
  return false
end

local function trouble_of(m, owing)
  if m.scheduled then return nil end
  local in_charge = scope.everything or m.from == scope.agent
  if m.blocked then return in_charge and will_never_start(m.seq) and 'dead_end' or nil end
  if set_of(owing)[scope.agent] and not (m.deliveries[scope.agent] and m.deliveries[scope.agent].state == 'quarantined') then
    return 'yours'
  end
  if not in_charge then return nil end
  -- A task in the queue of a group that has no member is owed by nobody.
  if #owing == 0 then return 'unattended' end
  local holders = m.assignee and { m.assignee } or owing
  local function is_set_aside(name) return m.deliveries[name].state == 'quarantined' end
  if every(holders, is_set_aside) then return 'set_aside' end
  if m.task and last_move_name(m.seq) == 'lapsed' then return 'lapsed' end
  if m.task == 'working' and is_gone(m.assignee) then return 'gone' end
  if every(holders, function(name) return is_set_aside(name) or m.deliveries[name].standing == 'stale' end) then return 'stale' end
  if every(owing, is_gone) then return 'unattended' end
  return not m.assignee and has_waited_long(m) and 'ignored' or nil
end

for _, sender in ipairs(members(key('agents'))) do
  if sender >= (args.sender or '') then
    local after = sender == args.sender and args.after or 0
    for seq in merged({ { key = key('awaiting', sender) } }, { after = after }) do
      if work >= STEP then return { found = found, sender = sender, after = after } end
      if may_read(scope, seq) then
        local m = message_state(seq)
        local owing = owing_of(m)
        found[#found + 1] = {
          seq = seq, priority = m.priority, column = m.task and column_of(seq) or 'questions', holder = m.assignee,
          owing = owing, trouble = trouble_of(m, owing),
        }
      end
      after, work = seq, work + 2
    end
    if work >= STEP then return { found = found, sender = sender, after = after } end
  end
end
return { found = found }
