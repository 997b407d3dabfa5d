-- The second half of a move: drops what the database has synced. It is no event, since it changes only where mail lies.
-- Arguments: base (the version that the first half read), version (the database's now), through, latest_at (of those
-- events), oldest_changed (the lowest seq of a message that they change); messages, each { seq, stamp, id, has_lists }; unfit, the
-- seqs of those that are damaged, and stay; sets, each { name, members (score, seq, ...) } and perhaps owner (of an inbox)
-- or of (the message or thread that it belongs to); retries and listed, as the first half gave them; restoring.
-- Result: how many messages left; or nothing, if another move came between the halves.
-- Bound: as choose_leavers.lua, and the notices of those tasks.
--
-- @include cold/lib/retries.lua
-- @include cold/lib/sets.lua
-- @include cold/lib/stamps.lua
-- @include journal/lib/base.lua
-- @include journal/lib/events.lua
-- @include journal/lib/keys.lua
-- @include mailbox/lib/freshness.lua
-- @include pipeline/lib/gaps.lua
-- @include pipeline/lib/leases.lua
-- @include pipeline/lib/losses.lua

if (tonumber(call('HGET', key('moving'), 'version')) or 0) ~= args.base then return nil end
-- `gone` has each seq that leaves as text, which Lua would otherwise make again at each of its uses.
local through, gone, seqs, ids = args.through, {}, {}, {}

local function drop_message(one)
  local seq = string.format('%d', one.seq)
  local name = key('message', seq)
  local version, held, purged, task = unpack(call('HMGET', name, 'version', 'held', 'purged', 'task'))
  if stamp_of(version, held, purged) ~= one.stamp then return end
  -- Its notices stayed for its sake.
  for _, notice in ipairs(task and call('ZRANGE', key('replies', seq), 0, -1) or {}) do call('ZADD', key('staying'), 'XX', 0, notice) end
  call('DEL', name, key('text', seq))
  if task or one.has_lists then call('DEL', key('moves', seq), key('forwards', seq), key('successors', seq)) end
  if one.seq <= meta.cold then call('DEL', key('event', seq)) end
  gone[one.seq], seqs[#seqs + 1], ids[#ids + 1] = seq, seq, one.id
end

local function thin(set)
  local name, leaving, high = key(set.name), {}, 0
  local part = not set.of and (cold_part(name) or { count = 0, high = 0, split = 0, below = 0 })
  local old_through = set.owner and old_through_of(set.owner)
  if old_through and part.high <= old_through then part.split, part.below = old_through, part.count end
  for i = 1, #set.members, 2 do
    local score, seq = set.members[i], set.members[i + 1]
    if gone[seq] then
      leaving[#leaving + 1], high = gone[seq], math.max(high, score)
      if part then count_in_cold_part(part, score, 1) end
    end
  end
  if #leaving == 0 then return end
  call('ZREM', name, unpack(leaving))
  if part then return save_cold_part(name, part) end
  local of = set.of
  if type(of) == 'string' and of:sub(1, 8) ~= 'MESSAGE:' then return call('SETBIT', key('cold_threads'), thread_bit(of), 1) end
  if type(of) == 'string' then of = call('HGET', key('ids'), of:sub(9)) end
  local sender, thinned = unpack(of and call('HMGET', key('message', of), 'from', 'thinned') or {})
  if sender and high > (tonumber(thinned) or 0) then call('HSET', key('message', of), 'thinned', high) end
end

-- A member of `owed:VIEW` for each old message would fill Redis, so they become part of the view's gap. That leaves
-- those that wait in a line for their keywords.
local function hand_over_debts(view)
  local low, high, settled, lost = math.huge, 0, {}, lost_through(view)
  for i, owed in ipairs(call('SMISMEMBER', key('owed', view), unpack(seqs))) do
    local seq = tonumber(seqs[i])
    local debt = owed == 1 and not (view == 'index' and call('ZSCORE', key('line', 'words'), seq))
    if debt then settled[#settled + 1] = seqs[i] end
    if debt or seq <= lost then low, high = math.min(low, seq), math.max(high, seq) end
  end
  if #settled > 0 then call('SREM', key('owed', view), unpack(settled)) end
  if high > 0 then widen_gap(view, low - 1, high) end
end

-- Takes a stage past the events that leave. Gives whether it had not finished them.
local function skip(stage)
  local group = group_of(stage)
  if not group then call('XGROUP', 'CREATE', key('journal'), stage, 0) end
  local pending = group and group.pending > 0 and call('XPENDING', key('journal'), stage, '-', through, group.pending) or {}
  for _, one in ipairs(pending) do release(stage, seq_in(one[1])) end
  if group and group.delivered >= through then return #pending > 0 end
  call('XGROUP', 'SETID', key('journal'), stage, through, 'ENTRIESREAD', through)
  return true
end

for _, one in ipairs(args.messages) do drop_message(one) end
if #seqs > 0 then
  call('HDEL', key('ids'), unpack(ids))
  call('ZREM', key('staying'), unpack(seqs))
  hand_over_debts('graph')
  hand_over_debts('index')
end
for _, set in ipairs(args.sets) do thin(set) end

for _, seq in ipairs(call('ZRANGEBYSCORE', key('messages'), meta.cold + 1, through)) do
  local stored, sum = entry(seq)
  call('SET', key('event', seq), (sum or '') .. ' ' .. (stored or ''))
  call('ZADD', key('staying'), 0, seq)
end
for _, seq in ipairs(args.unfit) do call('ZADD', key('staying'), '+inf', seq) end

for _, retry in ipairs(args.retries) do
  local name, value, expires_at = unpack(retry)
  if call('GET', key(name)) == value then
    local shard, trace = trace_of(name)
    local traces = key('traces', day_of(expires_at), shard)
    if call('APPEND', traces, trace) == #trace then call('EXPIREAT', traces, (day_of(expires_at) + 1) * DAY_SECONDS) end
    call('DEL', key(name))
  end
end
if args.listed > 0 then call('LTRIM', key('retries'), args.listed, -1) end

if through > meta.cold then
  for stage, view in pairs({ graph = 'graph', concepts = 'graph', index = 'index', wake = false }) do
    if skip(stage) and view and args.oldest_changed then widen_gap(view, args.oldest_changed - 1, through) end
  end
  -- The last one stays in the stream, so that a producer which follows it finds out if it has missed any.
  call('XTRIM', key('journal'), 'MINID', through)
  call('HSET', key('meta'), 'cold', through)
  call('HSET', key('moving'), 'latest_at', math.max(args.latest_at, call('HGET', key('moving'), 'latest_at') or 0))
end
call('HSET', key('moving'), 'version', args.version, 'at', now)
return #seqs
