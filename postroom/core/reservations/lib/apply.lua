-- Applies an event's `reservation` part. See journal/lib/commit.lua.
-- A refusal is kept like a reservation, with no `expires_at`, until nothing is in its way.
-- This is one function, since most changes make each function that `commit` can reach.
--
-- @include agents/lib/names.lua
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include pipeline/lib/deadlines.lua

local function apply_reservation(part, event)
  -- Puts one into its sort's lists, or takes it out of them.
  local function file(seq, listed)
    local holder, task, expires_at = unpack(call('HMGET', key('reservation', seq), 'holder', 'task', 'expires_at'))
    local sort = expires_at and 'reservations' or 'refusals'
    local of_project = key(sort, 'project', project_of(holder))
    for _, name in ipairs({ key(sort), of_project, key(sort, 'agent', holder), task and key(sort, 'task', task) or nil }) do
      if listed then call('ZADD', name, seq, seq) else call('ZREM', name, seq) end
    end
  end

  -- The deadline of one that has ended stays for as long as it has refusals to let go of.
  local function follow_up(seq)
    if call('EXISTS', key('in_way_of', seq)) == 0 then return clear_deadline('reservation', seq) end
    set_deadline('reservation', seq, event.at + 1)
  end

  if part.fields then
    local seq, held = part.renews or event.seq, part.fields.expires_at
    local name = key('reservation', seq)
    if part.renews then file(seq, false) else call('HSET', name, 'holder', event.by, 'created_at', event.at) end
    for field, value in pairs(part.fields) do call('HSET', name, field, value) end
    file(seq, true)
    if held then set_deadline('reservation', seq, held) end
    for _, other in ipairs(part.overlaps or {}) do
      local reservation, refusal = held and seq or other, held and other or seq
      call('ZADD', key('in_way_of', reservation), refusal, refusal)
      call('HINCRBY', key('reservation', refusal), 'blockers', 1)
    end
  end
  for _, refusal in ipairs(part.unblocked or {}) do
    call('ZREM', key('in_way_of', part.after), refusal)
    if call('EXISTS', key('reservation', refusal)) == 1 then call('HINCRBY', key('reservation', refusal), 'blockers', -1) end
  end
  if part.after then follow_up(part.after) end
  if part.ends then
    file(part.ends, false)
    call('DEL', key('reservation', part.ends))
    follow_up(part.ends)
  end
  work = work + 5 + #(part.overlaps or part.unblocked or {}) / 2
end
