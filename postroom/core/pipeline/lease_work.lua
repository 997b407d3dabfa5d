-- Leases batches of events, and due timers. Arguments: id (unique to this call), lease_ms, max_bytes;
-- stages, a list of { name, batch (most events), slots (most batches at work) }; queues, a list of { name, slots },
-- with sweep_ms for those that sweep a view, and for the index lanes, a list of { name, count, lines }.
-- Result: batches, a list of { stage, lease, seqs }; timers, a list of { queue, name, lease }; head;
-- busy (something is unfinished, so ask again soon).
-- Bound: the seqs of one batch, or one timer, for each slot of a live worker. It reads no event and no text.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/tables.lua
-- @include mailbox/lib/messages.lua
-- @include pipeline/lib/leases.lua
-- @include pipeline/lib/lines.lua
-- @include pipeline/lib/retried.lua
-- @include pipeline/lib/timer_leases.lua
-- @include pipeline/lib/timers.lua

local journal, batches, busy = key('journal'), {}, false

local function new_batch(stage, seqs)
  batches[#batches + 1] = { stage = stage, lease = args.id .. '-' .. #batches, seqs = seqs }
  return batches[#batches].lease
end

-- Counts a stage's live leases, and forgets those that hold nothing. Entries that `retry` holds take no slot.
local function at_work(stage)
  local count = 0
  for _, fields in ipairs(call('XINFO', 'CONSUMERS', journal, stage)) do
    local lease = table_of(fields).name
    local held = call('XPENDING', journal, stage, '-', '+', 1, lease)[1]
    if not held then
      call('XGROUP', 'DELCONSUMER', journal, stage, lease)
    elseif lease ~= 'retry' and held[3] < args.lease_ms then
      count = count + 1
    end
  end
  return count
end

-- How many of the seqs seq_at(1) to seq_at(most) fit in one batch's bytes. The first always does.
local function fitting(seq_at, most)
  local bytes = 0
  for count = 1, most do
    bytes = bytes + text_size(seq_at(count))
    if bytes > args.max_bytes and count > 1 then return count - 1 end
  end
  return most
end

-- The next batch of entries whose lease has run out. One that has been attempted goes alone, so that if it is the
-- cause of the failure it uses up no other entry's attempts.
local function lapsed(stage, most)
  local seqs = {}
  for _, pending in ipairs(call('XPENDING', journal, stage.name, 'IDLE', args.lease_ms, '-', '+', most)) do
    local seq = seq_in(pending[1])
    if attempts_of(stage.name, seq) > 0 then return #seqs > 0 and seqs or { seq } end
    seqs[#seqs + 1] = seq
  end
  return { unpack(seqs, 1, fitting(function(i) return seqs[i] end, #seqs)) }
end

-- Leases a batch for each of the stage's free slots: first what lapsed, then new events.
local function fill(stage)
  local group = group_of(stage.name)
  if not group then
    call('XGROUP', 'CREATE', journal, stage.name, 0, 'MKSTREAM')
    group = { pending = 0, delivered = 0 }
  end
  if group.pending == 0 and group.delivered == head and call('EXISTS', key('retried', stage.name)) == 0 then return end
  busy = true
  local most = math.min(stage.batch, tonumber(call('HGET', key('shrunk'), stage.name)) or stage.batch)
  for _ = at_work(stage.name) + 1, stage.slots do
    local seqs = lapsed(stage, most)
    if #seqs == 0 then
      local room = math.min(most, head - group.delivered, 2 * stage.slots * stage.batch - group.pending)
      if room <= 0 then break end
      local count = fitting(function(i) return group.delivered + i end, room)
      for i = 1, count do seqs[i] = group.delivered + i end
      group.delivered, group.pending = group.delivered + count, group.pending + count
      -- XREADGROUP would do this and the claim below at once, but it would also copy every event.
      call('XGROUP', 'SETID', journal, stage.name, group.delivered, 'ENTRIESREAD', group.delivered)
    end
    hold(stage.name, new_batch(stage.name, seqs), seqs, 0)
  end
  -- Retried dead letters join only a stage that has no new events waiting, so new mail is behind one batch at most.
  if group.delivered == head and group.pending < stage.batch then
    hand_back(stage.name, take_retried(stage.name, stage.batch - group.pending))
  end
end

local timers = {}
-- These timers take no slot and wait for none, since jobs that hang on Neo4j may hold every slot. Nor do the lanes.
local unqueued = { deadlines = true, steps = true }

-- Starts an idle lane for each message that waits. One that is resting after a failure keeps its time.
local function start_lanes(queue, lanes)
  local waiting = 0
  for _, line in ipairs(lanes.lines) do waiting = waiting + count_waiting(line) end
  for number = 1, lanes.count do
    local name = lanes.name .. ':' .. number
    unqueued[name] = true
    if waiting > 0 and not call('ZSCORE', key('running', queue), name) then
      call('ZADD', key('due', queue), 'NX', now, name)
      waiting = waiting - 1
    end
  end
end

-- A timer never runs beside itself: one that falls due while it runs waits for that run to end or lapse.
local function start_timers(queue)
  local due, running = key('due', queue.name), key('running', queue.name)
  if queue.sweep_ms then set_timer_by(queue.name, 'sweep', now + queue.sweep_ms) end
  -- A timer whose lease lapsed goes to the back of the queue. At the front, jobs that are waiting for a rebuild
  -- would take every slot again, and the rebuild would never start.
  for _, name in ipairs(call('ZRANGEBYSCORE', running, '-inf', now)) do
    end_timer_lease(queue.name, name)
    set_timer_by(queue.name, name, now)
  end
  for _, lanes in ipairs(queue.lanes or {}) do start_lanes(queue.name, lanes) end
  local names, free = {}, queue.slots - call('ZCARD', running)
  for name in pairs(unqueued) do
    if call('ZSCORE', running, name) then
      free = free + 1
    elseif (tonumber(call('ZSCORE', due, name)) or math.huge) <= now then
      names[#names + 1] = name
    end
  end
  free = math.max(free, 0) + #names
  for _, name in ipairs(call('ZRANGEBYSCORE', due, '-inf', now, 'LIMIT', 0, 2 * queue.slots)) do
    if not unqueued[name] and not call('ZSCORE', running, name) then names[#names + 1] = name end
  end
  for i = 1, math.min(#names, free) do
    clear_timer(queue.name, names[i])
    call('ZADD', running, now + args.lease_ms, names[i])
    call('HSET', key('holders', queue.name), names[i], args.id)
    timers[#timers + 1] = { queue = queue.name, name = names[i], lease = args.id }
  end
  busy = busy or call('ZCOUNT', due, '-inf', now + 500) + call('EXISTS', running) > 0
end

for _, stage in ipairs(args.stages) do fill(stage) end
for _, queue in ipairs(args.queues) do start_timers(queue) end
if #batches + #timers > 0 then note_clock() end
return { batches = batches, timers = timers, head = head, busy = busy }
