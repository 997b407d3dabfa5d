-- Ending a turn's hold on a message of a line.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/tables.lua
-- @include pipeline/lib/leases.lua
-- @include pipeline/lib/lines.lua

-- What a lane holds of a line, as a list of { seq, hold } in the order of the seqs.
local function held_by(line, lane)
  local held = {}
  for seq, stored in pairs(hash(key('taken', line))) do
    local hold = hold_of(stored)
    if hold.lane == lane then held[#held + 1] = { seq = tonumber(seq), hold = hold } end
  end
  table.sort(held, function(one, other) return one.seq < other.seq end)
  return held
end

local function leave_line(line, seq)
  call('ZREM', key('line', line), seq)
  call('HDEL', key('attempts', line), seq)
end

-- The message goes to the back of its sender's mail, or leaves the line if it has no chunks left.
local function give_back(line, seq, hold, chunks)
  end_hold(line, seq, hold)
  if chunks > 0 then join_senders_queue(line, seq, chunks, hold.sender) else leave_line(line, seq) end
end

-- Counts a failure. At the last, the message leaves the line, and unless it was a job's becomes a dead letter of the index.
local function give_back_failed(line, seq, hold, reason)
  if call('HINCRBY', key('attempts', line), seq, 1) < MAX_ATTEMPTS then return give_back(line, seq, hold, hold.chunks) end
  give_back(line, seq, hold, 0)
  if line ~= 'words' then call('ZADD', key('line', 'failed'), seq, seq) end
  if line ~= 'backfill' then call('HSET', key('dead', 'index'), seq, cjson.encode({ error = reason, at = now })) end
end
