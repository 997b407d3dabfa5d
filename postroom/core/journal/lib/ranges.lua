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

-- Iterates over the distinct seqs of several ranges, reading each a little at a time.
-- `how` may hold newest_first, after and before.
local function merged(ranges, how)
  local sign, cursors = how.newest_first and -1 or 1, {}
  local function peek(cursor)
    if cursor.at > #cursor.seqs and not cursor.spent then
      if how.newest_first then
        cursor.seqs = call('ZREVRANGEBYSCORE', cursor.key, cursor.high, cursor.low, 'LIMIT', 0, 32)
        cursor.high = (cursor.seqs[#cursor.seqs] or 0) - 1
      else
        cursor.seqs = call('ZRANGEBYSCORE', cursor.key, cursor.low, cursor.high, 'LIMIT', 0, 32)
        cursor.low = (cursor.seqs[#cursor.seqs] or 0) + 1
      end
      cursor.at, cursor.spent = 1, #cursor.seqs < 32
    end
    return tonumber(cursor.seqs[cursor.at])
  end
  for i, range in ipairs(ranges) do
    local low, high = bounds(range, how.after, how.before)
    cursors[i] = { key = range.key, low = low, high = high, seqs = {}, at = 1 }
    cursors[i].seq = peek(cursors[i])
  end
  return function()
    local best
    for _, cursor in ipairs(cursors) do
      if cursor.seq and (not best or cursor.seq * sign < best * sign) then best = cursor.seq end
    end
    for _, cursor in ipairs(cursors) do
      if best and cursor.seq == best then
        cursor.at = cursor.at + 1
        cursor.seq = peek(cursor)
      end
    end
    return best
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
