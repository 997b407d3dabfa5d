-- The lines in which mail waits for the index. In each, the senders take turns.
--   words      mail whose keywords the stage put off, because its sender had sent so much
--   vectors    mail that has its keywords, and waits to be embedded
--   backfill   the same, for what a job wrote. It is served only while `vectors` is empty.
-- Mail that could not be embedded leaves them for the sorted set line:failed, until it is written again.
-- Work is counted in chunks. A lane, which is a timer of the index queue, takes a turn's worth and then ends the turn.
-- A message is in its line until then, so a worker's death loses nothing.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include mailbox/lib/messages.lua
-- @include pipeline/lib/gaps.lua

local LINES = { 'words', 'vectors', 'backfill' }
-- Once mail moves to the database, Redis no longer bounds the lines. So one this long takes only the mail of senders who
-- have few places in it, and the rest joins a gap.
local LONG_LINE, OWN_PLACES = 20000, 100

-- The seq of the last event that changed a message's text or its readers.
local function text_version_of(seq)
  local retracted, reached = message_fields(seq, 'retracted', 'reached')
  return math.max(seq, retracted or 0, reached or 0)
end

local function is_in_line(line, seq)
  return call('ZSCORE', key('line', line), seq) ~= false
end

local function count_chunks(line, change)
  call('HINCRBY', key('backlog'), line, change)
end

local function join_senders_queue(line, seq, chunks, sender)
  if call('RPUSH', key('line', line, sender), seq .. ':' .. chunks) == 1 then call('RPUSH', key('turns', line), sender) end
  count_chunks(line, chunks)
end

-- A turn's hold on a message: the lane, the worker, the chunks that it had left, and its sender. Nil if it has none.
local function hold_of(stored)
  if not stored then return nil end
  local lane, worker, chunks, sender = stored:match('^(%S+) (%S+) (%d+) (%S+)$')
  return { lane = lane, worker = worker, chunks = tonumber(chunks), sender = sender }
end

local function end_hold(line, seq, hold)
  call('HDEL', key('taken', line), seq)
  count_chunks(line, -hold.chunks)
end

-- A message that waits already keeps its place. One that a turn holds waits again, since that turn may have read it too soon.
local function line_up(line, seq, chunks)
  local hold = hold_of(call('HGET', key('taken', line), seq))
  local sender = message_fields(seq, 'from')
  local full = meta.cold > 0 and call('ZCARD', key('line', line)) >= LONG_LINE and call('LLEN', key('line', line, sender)) >= OWN_PLACES
  if full and not is_in_line(line, seq) then return widen_gap(line == 'words' and 'index' or 'vectors', seq - 1, seq) end
  if hold then end_hold(line, seq, hold) end
  local is_new = call('ZADD', key('line', line), 'NX', line == 'backfill' and seq or text_version_of(seq), seq) == 1
  if is_new or hold then join_senders_queue(line, seq, chunks, sender) end
end

-- How many wait for a turn.
local function count_waiting(line)
  return call('ZCARD', key('line', line)) - call('HLEN', key('taken', line))
end
