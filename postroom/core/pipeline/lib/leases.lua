-- Leases on batches of events. A stage is a consumer group of the journal's stream, and each leased batch is one
-- consumer of that group, which exists until the batch is settled.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/tables.lua
-- @include pipeline/lib/gaps.lua
-- @include pipeline/lib/timers.lua

local MAX_ATTEMPTS = 5

local function seq_in(stream_id)
  return tonumber(stream_id:match('^%d+'))
end

local function group_of(stage)
  if call('EXISTS', key('journal')) == 0 then return nil end
  for _, fields in ipairs(call('XINFO', 'GROUPS', key('journal'))) do
    local group = table_of(fields)
    if group.name == stage then return { pending = group.pending, delivered = seq_in(group['last-delivered-id']) } end
  end
end

local function leased_seqs(stage, lease)
  local seqs = {}
  if not group_of(stage) then return seqs end
  for i, pending in ipairs(call('XPENDING', key('journal'), stage, '-', '+', 1000, lease)) do
    seqs[i] = seq_in(pending[1])
  end
  return seqs
end

-- Gives entries to a lease, as if it had last been heard from `idle_ms` ago.
local function hold(stage, lease, seqs, idle_ms)
  if #seqs == 0 then return end
  local command = append(append({ 'XCLAIM', key('journal'), stage, lease, 0 }, seqs), { 'IDLE', idle_ms, 'FORCE', 'JUSTID' })
  call(unpack(command))
  note_clock()
end

-- Gives entries back, for the relay to lease at its next round.
local function hand_back(stage, seqs)
  local here = {}
  for _, seq in ipairs(seqs) do here[#here + 1] = tonumber(seq) > meta.cold and seq or nil end
  -- A dead letter's event may have left the stream, and may have changed any message before it.
  if #here < #seqs and stage ~= 'wake' then widen_gap(stage == 'index' and 'index' or 'graph', 0, meta.cold) end
  hold(stage, 'retry', here, 86400000)
end

local function attempts_of(stage, seq)
  return tonumber(call('HGET', key('attempts', stage), seq)) or 0
end

-- Ends a stage's work on an event.
local function release(stage, seq)
  call('XACK', key('journal'), stage, seq)
  call('HDEL', key('attempts', stage), seq)
  call('HDEL', key('begun', stage), seq)
end

-- Makes an event a dead letter of this stage.
local function park(stage, seq, reason)
  call('HSET', key('dead', stage), seq, cjson.encode({ error = reason, at = now }))
  release(stage, seq)
end
