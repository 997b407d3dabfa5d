-- Ends a lane's turn. Arguments: line, chunks (its size), lane, lease, outcome (done, outage or failed); for `done`, left, a list of
-- { seq, chunks } for the messages that have work left, and ms, the time that it took; for `failed`, error.
-- A worker that has lost the lane's lease ends nothing.
-- Bound: the messages that the lanes hold.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include pipeline/lib/timer_leases.lua
-- @include pipeline/lib/timers.lua
-- @include pipeline/lib/turns.lua

if not holds_timer('index', args.lane, args.lease) then return nil end

-- Turns run side by side, so each counts only the time since the last one ended. Older turns count for less and less.
local function note_pace(chunks)
  local ended, past_ms, past_chunks = unpack(call('HMGET', key('backlog'), 'ended_at', 'pace_ms', 'pace_chunks'))
  local ms = math.max(0, math.min(args.ms, now - (ended or 0)))
  call('HSET', key('backlog'), 'ended_at', now, 'pace_ms', 0.95 * (past_ms or 0) + ms, 'pace_chunks', 0.95 * (past_chunks or 0) + chunks)
end

local line, left, done = args.line, {}, 0
for _, pair in ipairs(args.left or {}) do left[pair[1]] = pair[2] end
for _, held in ipairs(held_by(line, args.lane)) do
  if args.outcome == 'failed' then
    give_back_failed(line, held.seq, held.hold, args.error)
  else
    local chunks = args.outcome == 'outage' and held.hold.chunks or left[held.seq] or 0
    call('HDEL', key('attempts', line), held.seq)
    give_back(line, held.seq, held.hold, chunks)
    done = done + math.max(0, held.hold.chunks - chunks)
  end
end

-- As with a stage's batches, an outage halves the turns and each success doubles them again.
local most = tonumber(call('HGET', key('shrunk'), line))
if args.outcome == 'outage' then
  call('HSET', key('shrunk'), line, math.ceil(args.chunks / 2))
elseif args.outcome == 'done' and most and most < 128 then
  call('HSET', key('shrunk'), line, 2 * most)
elseif args.outcome == 'done' and most then
  call('HDEL', key('shrunk'), line)
end

if args.outcome == 'done' and line ~= 'words' and done > 0 then note_pace(done) end
if args.outcome ~= 'done' then set_timer('index', args.lane, now + (args.outcome == 'outage' and 1000 or 250)) end
return nil
