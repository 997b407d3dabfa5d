-- Takes a turn's worth of mail from the first of some lines that has any: the next sender's, and then the next one's
-- while there is room. Arguments: lines, lane, lease (of that timer), worker (new at each start of a process), chunks.
-- Result: nothing; or line, seqs, and chunks, which is less after an outage. Only the last message may go past that.
-- Bound: `chunks` messages, and those that the other lanes hold.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include pipeline/lib/leases.lua
-- @include pipeline/lib/timer_leases.lua
-- @include pipeline/lib/turns.lua

if not holds_timer('index', args.lane, args.lease) then return nil end

-- The lane's last turn was never ended. A worker that is back for it has not crashed: it lost the journal, or its lease.
for _, line in ipairs(args.lines) do
  for _, left in ipairs(held_by(line, args.lane)) do
    if left.hold.worker == args.worker then
      give_back(line, left.seq, left.hold, left.hold.chunks)
    else
      give_back_failed(line, left.seq, left.hold, 'The worker died, or lost its lease, in each of ' .. MAX_ATTEMPTS .. ' attempts.')
    end
  end
end

-- One that has failed goes alone, so that if it is the cause it uses up no other's attempts.
local function take(line, room)
  local seqs, turns = {}, key('turns', line)
  while room > 0 do
    local sender = call('LINDEX', turns, 0)
    if not sender then break end
    local queue = key('line', line, sender)
    local seq, chunks = call('LINDEX', queue, 0):match('^(%d+):(%d+)$')
    local suspect = attempts_of(line, seq) > 0
    if suspect and #seqs > 0 then break end
    call('LPOP', queue)
    call('HSET', key('taken', line), seq, args.lane .. ' ' .. args.worker .. ' ' .. chunks .. ' ' .. sender)
    seqs[#seqs + 1], room = tonumber(seq), suspect and 0 or room - chunks
    if call('EXISTS', queue) == 0 then
      call('LPOP', turns)
    elseif room <= 0 then
      call('LMOVE', turns, turns, 'LEFT', 'RIGHT')
    end
  end
  return seqs
end

for _, line in ipairs(args.lines) do
  local chunks = math.min(args.chunks, tonumber(call('HGET', key('shrunk'), line)) or args.chunks)
  local seqs = take(line, chunks)
  if #seqs > 0 then return { line = line, seqs = seqs, chunks = chunks } end
end
return nil
