-- Reserves paths for the caller, renews its reservation of them, or records that it was refused.
-- Patterns are compared in Python. So this hands back whatever may conflict and has not been compared yet, and decides
-- only in a run that finds nothing more. Paths never change, so a comparison stays true.
-- Arguments: wanted (the fields to store), ttl_ms, checked (for `reservations` and `refusals`, the seq through which they
-- have been compared), overlaps (the seqs of those that conflict), max_reservations, max_project_reservations,
-- sends_per_minute; optional task.
-- Result: reserved and renewed; or conflicts; or unchecked, with the `checked` to pass once they are compared.
-- Bound: a STEP of work, the caller's own reservations and refusals, and POSTROOM_MAX_PROJECT_RESERVATIONS overlaps.
--
-- @include agents/lib/caller.lua
-- @include agents/lib/names.lua
-- @include journal/lib/base.lua
-- @include journal/lib/commit.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/spare_room.lua
-- @include mailbox/lib/access.lua
-- @include mailbox/lib/deliveries.lua
-- @include mailbox/lib/messages.lua
-- @include mailbox/lib/rate.lua
-- @include reservations/lib/freeing.lua
-- @include reservations/lib/reading.lua

local MOST_CONFLICTS = 50
local me, wanted, checked = caller.name, args.wanted, args.checked

local function open_task(id)
  local seq = readable_seq(scope_of(caller), id)
  local state, expires_at = message_fields(seq, 'task', 'expires_at')
  if not state then refuse(409, 'not_a_task', 'The message that `task` names is not a task. Name one, or leave it out.') end
  if not OPEN_TASK[state] or (tonumber(expires_at) or math.huge) <= now then
    refuse(409, 'task_closed', 'The task that `task` names has ended. Name an open one, or leave it out.')
  end
  return seq
end

-- The caller's own in a sort: the one for these same paths, and those that have expired.
local function own(sort)
  local same, expired = nil, {}
  for _, seq in ipairs(call('ZRANGE', key(sort, 'agent', me), 0, -1)) do
    local one = load_reservation(seq)
    if one.expired then expired[#expired + 1] = seq elseif one.fingerprint == wanted.fingerprint then same = one end
  end
  return same, expired
end

-- The lists of a sort that one more would join, with their limits.
local function lists_of(sort)
  return {
    { key = key(sort, 'agent', me), limit = 'max_reservations', whose = 'You have' },
    { key = key(sort, 'project', project_of(me)), limit = 'max_project_reservations', whose = 'The project has' },
    wanted.task and { key = key(sort, 'task', wanted.task), limit = 'max_reservations', whose = 'That task has' },
  }
end

local LIMITS = { max_reservations = args.max_reservations, max_project_reservations = args.max_project_reservations }

local function check_count(list, leaving)
  local allowed = LIMITS[list.limit]
  if call('ZCARD', list.key) - (leaving or 0) < allowed then return end
  refuse(422, 'limit_exceeded', list.whose .. ' reached the limit of ' .. allowed .. ' reservations (POSTROOM_' ..
    list.limit:upper() .. '). Release some, or put more paths in one.', { limit = list.limit, allowed = allowed })
end

-- The result that asks for more of a sort to be compared, or nil if there is no more.
local function left_to_compare(sort)
  local unchecked, paused = {}, nil
  checked[sort], paused = scan_reservations(sort, project_of(me), checked[sort], wanted.stem, function(one)
    if one.holder ~= me and not (one.shared and wanted.shared) then
      unchecked[#unchecked + 1] = { seq = one.seq, paths = reserved_paths(one.seq) }
    end
  end)
  if paused or #unchecked > 0 then return { unchecked = unchecked, checked = checked } end
end

-- Those of the overlaps that still stand: the reservations, and the refusals.
local function standing_overlaps()
  local held, refused = {}, {}
  for _, seq in ipairs(args.overlaps) do
    local holder, expires_at = unpack(call('HMGET', key('reservation', seq), 'holder', 'expires_at'))
    if holder and not expires_at then refused[#refused + 1] = seq end
    if expires_at and tonumber(expires_at) > now then held[#held + 1] = seq end
  end
  return held, refused
end

local function check_room_for(overlaps)
  check_spare_room(2 * (#wanted.paths + #(wanted.reason or '')) + DELIVERY_BYTES * #overlaps)
end

local function renew(held)
  if wanted.task and wanted.task ~= held.task then check_count(lists_of('reservations')[3]) end
  check_spare_room(2 * #(wanted.reason or ''))
  local fields = { expires_at = now + args.ttl_ms, reason = wanted.reason, task = wanted.task }
  commit({ type = 'renewed', by = me, reservation = { renews = held.seq, fields = fields } })
  return { reserved = describe_reservation(load_reservation(held.seq), { whole = true }), renewed = true }
end

-- An earlier refusal of the same paths already waits for all that is in the way now.
local function remember_refusal(blockers)
  local earlier = own('refusals')
  if earlier and earlier.task == wanted.task then return end
  check_rate(me, 'refused reservations')
  check_room_for(blockers)
  if earlier then free_reservation(earlier.seq, 'replaced') end
  for _, list in ipairs(lists_of('refusals')) do
    if call('ZCARD', list.key) >= LIMITS[list.limit] then free_reservation(call('ZRANGE', list.key, 0, 0)[1], 'forgotten') end
  end
  wanted.reason = nil
  commit({ type = 'refused', by = me, reservation = { fields = wanted, overlaps = blockers } })
  count_send(me)
end

local function refuse_paths(blockers)
  local conflicts = {}
  for i = 1, math.min(#blockers, MOST_CONFLICTS) do conflicts[i] = describe_reservation(load_reservation(blockers[i]), {}) end
  remember_refusal(blockers)
  return { conflicts = conflicts }
end

local function reserve(refused, expired)
  check_room_for(refused)
  wanted.expires_at = now + args.ttl_ms
  local part = { fields = wanted, overlaps = #refused > 0 and refused or nil }
  local seq = commit({ type = 'reserved', by = me, reservation = part })
  local earlier = own('refusals')
  if earlier then free_reservation(earlier.seq, 'replaced') end
  -- After the new one is in their way, so that nobody is told of a gap between the two.
  for _, old in ipairs(expired) do free_reservation(old, 'expired') end
  return { reserved = describe_reservation(load_reservation(seq), { whole = true }), renewed = false }
end

wanted.task = args.task and open_task(args.task)
local held, expired = own('reservations')
if held then return renew(held) end
for i, list in ipairs(lists_of('reservations')) do check_count(list, i < 3 and #expired or 0) end
work = 0 -- The scans get a whole STEP, however many the caller holds.

local more = left_to_compare('reservations')
if more then return more end
local blockers, refused = standing_overlaps()
if #blockers > 0 then return refuse_paths(blockers) end
return left_to_compare('refusals') or reserve(refused, expired)
