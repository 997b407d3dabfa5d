-- Counting and reading sorted sets of seqs. A range is part of one: { key, after, through }, with either
-- bound optional.
--
-- @include journal/lib/base.lua

local function bounds(range, after, before)
  local low = math.max(range.after or 0, after or 0)
  local high = math.min(range.through or head, (before or head + 1) - 1)
  return low + 1, high
end

local function size(ranges)
  local total = 0
  for _, range in ipairs(ranges) do total = total + call('ZCOUNT', range.key, bounds(range)) end
  return total
end

-- Moves a cursor to its range's next seq, or to nil. It reads twice as many each time, since most ranges are hardly used.
local function advance(cursor, newest_first)
  if cursor.at == #cursor.seqs and #cursor.seqs == cursor.asked then
    cursor.asked, cursor.at = math.min(math.max(2 * cursor.asked, 4), 64), 0
    if newest_first then
      cursor.seqs = call('ZREVRANGEBYSCORE', cursor.key, cursor.high, cursor.low, 'LIMIT', 0, cursor.asked)
      cursor.high = (cursor.seqs[#cursor.seqs] or 0) - 1
    else
      cursor.seqs = call('ZRANGEBYSCORE', cursor.key, cursor.low, cursor.high, 'LIMIT', 0, cursor.asked)
      cursor.low = (cursor.seqs[#cursor.seqs] or 0) + 1
    end
    work = work + 1 / 4 + #cursor.seqs / 16
  end
  cursor.at = cursor.at + 1
  cursor.seq = tonumber(cursor.seqs[cursor.at])
  cursor.rank = not cursor.seq and math.huge or newest_first and -cursor.seq or cursor.seq
end

-- Puts the first cursor of a heap in its place.
local function sink(heap)
  local at, cursor = 1, heap[1]
  while heap[2 * at] do
    local child = 2 * at
    if heap[child + 1] and heap[child + 1].rank < heap[child].rank then child = child + 1 end
    if cursor.rank <= heap[child].rank then break end
    heap[at], at = heap[child], child
  end
  heap[at] = cursor
end

-- Iterates over the distinct seqs of several ranges, reading each a little at a time.
-- `how` may hold newest_first, after and before.
local function merged(ranges, how)
  local heap = {}
  for i, range in ipairs(ranges) do
    local low, high = bounds(range, how.after, how.before)
    heap[i] = { key = range.key, low = low, high = high, seqs = {}, at = 0, asked = 0 }
    advance(heap[i], how.newest_first)
  end
  table.sort(heap, function(a, b) return a.rank < b.rank end)
  return function()
    local seq = heap[1] and heap[1].seq
    while seq and heap[1].seq == seq do
      advance(heap[1], how.newest_first)
      sink(heap)
    end
    return seq
  end
end

-- The first `limit` seqs of the ranges, or all of them.
local function first(ranges, how, limit)
  local seqs = {}
  for seq in merged(ranges, how) do
    seqs[#seqs + 1] = seq
    if #seqs == limit then break end
  end
  return seqs
end
