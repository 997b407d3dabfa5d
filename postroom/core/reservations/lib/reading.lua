-- Reading reservations and refusals. Both are named by the seq of the event that made them.
--
-- @include agents/lib/caller.lua
-- @include journal/lib/base.lua
-- @include journal/lib/events.lua
-- @include journal/lib/keys.lua
-- @include mailbox/lib/access.lua

-- All but its paths and its reason, which may be long. Nil if there is none. Only a refusal has no `expires_at`.
local function load_reservation(seq)
  local found = call('HMGET', key('reservation', seq), 'holder', 'stem', 'fingerprint', 'shared', 'task', 'created_at', 'expires_at')
  work = work + 1
  if not found[1] then return nil end
  local expires_at = tonumber(found[7])
  return {
    seq = tonumber(seq), holder = found[1], stem = found[2], fingerprint = found[3], shared = found[4] == '1',
    task = tonumber(found[5]), created_at = tonumber(found[6]), expires_at = expires_at,
    -- Its deadline may be acted on late, and it counts for nothing meanwhile.
    expired = expires_at and expires_at <= now,
  }
end

local function reserved_paths(seq)
  local paths = call('HGET', key('reservation', seq), 'paths')
  work = work + 4 * #paths / BYTES_PER_WORK -- They are encoded again in the reply.
  return paths
end

-- Calls `visit` with each of a sort after the seq `after` that may share a path with `stem` (see overlap.py).
-- They are of `project`, or with none, of all.
-- Gives the last seq that it looked at, and whether it stopped there because this script's STEP is done.
local function scan_reservations(sort, project, after, stem, visit)
  local listed = project and key(sort, 'project', project) or key(sort)
  for _, seq in ipairs(call('ZRANGEBYSCORE', listed, '(' .. after, '+inf', 'LIMIT', 0, STEP)) do
    local one = load_reservation(seq)
    if not one.expired and one.stem:sub(1, #stem) == stem:sub(1, #one.stem) then visit(one) end
    after = one.seq
    if work >= STEP then return after, true end
  end
  return after, false
end

local reservation_reader

-- As the caller may see it. Only with `how.whole` has it its paths and its task.
local function describe_reservation(one, how)
  reservation_reader = reservation_reader or caller and scope_of(caller) or { everything = true }
  return {
    seq = one.seq, holder = one.holder, mine = caller ~= nil and caller.name == one.holder, shared = one.shared,
    paths = how.whole and reserved_paths(one.seq) or nil, reason = call('HGET', key('reservation', one.seq), 'reason') or nil,
    task = how.whole and one.task and may_read(reservation_reader, one.task) and event_at(one.task).message.id or nil,
    created_at = one.created_at, expires_at = one.expires_at,
  }
end
