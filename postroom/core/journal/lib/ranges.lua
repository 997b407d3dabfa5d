-- Counting and reading sorted sets of seqs, of which old members lie in the database (see cold/lib/sets.lua).
-- A range is part of one: { key, after, through }, with either bound optional. It may also have:
--   none_old    no member in the database matters, as when only open work does
--   split       its bound is this `old_through`, so that its size can be exact
--   scored      its scores are not its seqs
-- The range { just = SEQ } has that one member.
--
-- @include cold/lib/loans.lua
-- @include cold/lib/sets.lua
-- @include journal/lib/base.lua

local function bounds(range, after, before)
  local low = math.max(range.after or 0, after or 0)
  local high = math.min(range.through or head, (before or head + 1) - 1)
  return low + 1, high
end

local function size_in_redis(ranges)
  local total = 0
  for _, range in ipairs(ranges) do total = total + (range.just and 1 or call('ZCOUNT', range.key, bounds(range))) end
  return total
end

-- Whether any of the ranges may have a member in the database.
local function may_be_old(ranges)
  for _, range in ipairs(meta.cold > 0 and ranges or {}) do
    if cold_reach(range, bounds(range)) then return true end
  end
  return false
end

-- For ranges of the sets that `cold` sums up. It is exact, but for one with a bound that is no `split`: then it may be more.
local function size(ranges)
  local total = size_in_redis(ranges)
  for _, range in ipairs(meta.cold > 0 and ranges or {}) do
    if cold_reach(range, bounds(range)) then
      local part = range.split and split_cold_part(range.key, range.split) or cold_part(range.key)
      total = total + (not range.split and part.count or range.after and part.count - part.below or part.below)
    end
  end
  return total
end

-- Whether the set of a message or a thread has this member.
local function lists(range, seq)
  local row = borrowed(seq, STATE)
  if row then return row.links ~= nil and row.links[set_name(range.key)] ~= nil end
  return call('ZSCORE', range.key, seq) ~= false
end

-- One cursor for the old members of all the ranges, or nil if they have none. It asks for a page only when it has come to
-- the top of the heap without one, so a reader that stops at recent mail needs no database.
local function cold_cursor(ranges, how)
  local spans, edge, page, at, most, level = {}, nil, {}, 0, how.most or 64, how.level or STATE
  for _, range in ipairs(meta.cold > 0 and ranges or {}) do
    local low, high = bounds(range, how.after, how.before)
    local reach = not range.just and cold_reach(range, low, high)
    if reach then
      spans[#spans + 1] = { set_name(range.key), low, high < head and high or 0 }
      edge = math.min(edge or math.huge, how.newest_first and -reach or low)
    end
  end
  if not edge then return nil end
  local cursor, sign = { rank = edge }, how.newest_first and -1 or 1
  function cursor.advance()
    if not cursor.seq then
      page, at = cold_members(spans, how.newest_first, most, level), 0
      local seqs = {}
      for i, member in ipairs(page) do seqs[i] = member[2] end
      expect(seqs, math.max(level, STATE))
    end
    repeat
      at, work = at + 1, work + 1 / 16
    until not page[at] or is_cold(page[at][2])
    cursor.seq, cursor.rank = page[at] and page[at][2], page[at] and sign * page[at][1] or math.huge
    if cursor.seq or #page < most then return end
    local following, left = page[most][1] + sign, {}
    for _, span in ipairs(spans) do
      local low = sign > 0 and math.max(span[2], following) or span[2]
      local high = sign < 0 and (span[3] == 0 or span[3] > following) and following or span[3]
      if following > 0 and (high == 0 or low <= high) then left[#left + 1] = { span[1], low, high } end
    end
    spans, most, level = left, math.min(math.max(4 * most, 64), 1024), math.min(level, STATE)
    if #spans > 0 then cursor.rank = sign * following end
  end
  return cursor
end

local function score_in(cursor, seq)
  return seq and cursor.scored and call('ZSCORE', cursor.key, seq) or seq or 0
end

-- Moves a cursor to its range's next seq, or to nil. It reads twice as many each time, since most ranges are hardly used.
local function advance(cursor, newest_first)
  if cursor.advance then return cursor.advance() end
  if cursor.at == #cursor.seqs and #cursor.seqs == cursor.asked then
    cursor.asked, cursor.at = math.min(math.max(2 * cursor.asked, 4), 64), 0
    if newest_first then
      cursor.seqs = call('ZREVRANGEBYSCORE', cursor.key, cursor.high, cursor.low, 'LIMIT', 0, cursor.asked)
      cursor.high = score_in(cursor, cursor.seqs[#cursor.seqs]) - 1
    else
      cursor.seqs = call('ZRANGEBYSCORE', cursor.key, cursor.low, cursor.high, 'LIMIT', 0, cursor.asked)
      cursor.low = score_in(cursor, cursor.seqs[#cursor.seqs]) + 1
    end
    work = work + 1 / 4 + #cursor.seqs / 16
  end
  cursor.at = cursor.at + 1
  cursor.seq = tonumber(cursor.seqs[cursor.at])
  cursor.rank = not cursor.seq and math.huge or (newest_first and -1 or 1) * score_in(cursor, cursor.seq)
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

-- Iterates over the distinct seqs of several ranges, with their scores, reading each range a little at a time.
-- `how` may hold newest_first, after and before; and for the first page of old members, `most` and `level`.
local function merged(ranges, how)
  local heap = {}
  for i, range in ipairs(ranges) do
    local low, high = bounds(range, how.after, how.before)
    heap[i] = { key = range.key, scored = range.scored, low = low, high = high, seqs = {}, at = 0, asked = 0 }
    if range.just then heap[i].seqs, heap[i].asked = { range.just >= low and range.just <= high and range.just or nil }, -1 end
    advance(heap[i], how.newest_first)
  end
  heap[#heap + 1] = cold_cursor(ranges, how)
  table.sort(heap, function(a, b) return a.rank < b.rank end)
  return function()
    while heap[1] and not heap[1].seq and heap[1].rank < math.huge do
      heap[1].advance()
      sink(heap)
    end
    local seq = heap[1] and heap[1].seq
    local score = seq and math.abs(heap[1].rank)
    while seq and heap[1].seq == seq do
      advance(heap[1], how.newest_first)
      sink(heap)
    end
    return seq, score
  end
end

-- The first `limit` seqs of the ranges, or all of them.
local function first(ranges, how, limit)
  local seqs = {}
  how.most = limit
  for seq in merged(ranges, how) do
    seqs[#seqs + 1] = seq
    if #seqs == limit then break end
  end
  return seqs
end
