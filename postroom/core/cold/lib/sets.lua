-- When a message leaves, it leaves every sorted set that lists it, and the database lists it in their place.
--
-- The hash `cold` sums up that part of each set which belongs to an agent or to everyone, so that a total needs no database:
--   count    its members
--   high     no score is higher
--   below    how many have a score of up to `split`. For an inbox, that is its owner's `old_through`, or an earlier one.
-- The sets of a message or a thread are too many for that. Their ranges say how high they may `reach` in the database.
--
-- @include cold/lib/loans.lua
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua

-- One bit for each hash of a name that a sender gave to a thread. A bit that two share costs only a question.
local THREAD_BITS = 2 ^ 22

local function cold_part(name)
  local stored = meta.cold > 0 and call('HGET', key('cold'), name)
  if not stored then return nil end
  local count, high, split, below = stored:match('(%d+) (%d+) (%d+) (%d+)')
  return { count = tonumber(count), high = tonumber(high), split = tonumber(split), below = tonumber(below) }
end

local function save_cold_part(name, part)
  if part.count == 0 then return call('HDEL', key('cold'), name) end
  call('HSET', key('cold'), name, string.format('%d %d %d %d', part.count, part.high, part.split, part.below))
end

local function count_in_cold_part(part, score, change)
  part.count, part.high = part.count + change, math.max(part.high, score)
  if score <= part.split then part.below = part.below + change end
end

-- The database knows a set by its key without the prefix.
local function set_name(name)
  return name:sub(#PREFIX + 1)
end

local function thread_bit(thread)
  return tonumber(redis.sha1hex(thread):sub(1, 8), 16) % THREAD_BITS
end

-- The range of a message's `replies`, `followups` or `dependents`.
local function linked_range(sort, seq)
  local reach = tonumber(seq) > meta.cold and 0 or is_cold(seq) and meta.cold or call('HGET', key('message', seq), 'thinned')
  return { key = key(sort, seq), reach = tonumber(reach) or 0 }
end

local function thread_range(thread)
  local range = { key = key('thread', thread), reach = 0 }
  if meta.cold == 0 then return range end
  local root = thread:sub(1, 8) == 'MESSAGE:' and call('HGET', key('ids'), thread:sub(9))
  if root then
    range.reach = linked_range('replies', root).reach
  elseif thread:sub(1, 8) == 'MESSAGE:' or call('GETBIT', key('cold_threads'), thread_bit(thread)) == 1 then
    range.reach = meta.cold
  end
  return range
end

-- The highest score that a range may have in the database between these two, or nil if it has none.
local function cold_reach(range, low, high)
  if meta.cold == 0 or range.none_old or low > high then return nil end
  if range.reach then return range.reach >= low and math.min(range.reach, high) or nil end
  local part = cold_part(range.key)
  if not part or part.high < low then return nil end
  if (low > part.split and part.below == part.count) or (high <= part.split and part.below == 0) then return nil end
  return math.min(part.high, high)
end

-- Up to `most` members of some sets in the database, in order, each { score, seq }. Some may be back in Redis.
-- `spans` has { name, low, high } for each set, where a `high` of 0 is no bound. `level` is how much to lend of each message.
local function cold_members(spans, newest_first, most, level)
  local name = cjson.encode({ spans, newest_first or false, most })
  return ask(name, { kind = 'members', spans = spans, newest_first = newest_first, most = most, level = level })
end

-- An inbox's part, split at its owner's present `old_through`. A split that falls among old mail moves there a page at a
-- time, and keeps what it has counted.
local function split_cold_part(name, old_through)
  local part, most = cold_part(name), 2000
  while part.split < old_through and part.high > old_through do
    local page = cold_members({ { set_name(name), part.split + 1, old_through } }, false, most, 0)
    for _, member in ipairs(page) do part.below = part.below + (is_cold(member[2]) and 1 or 0) end
    part.split = page[most] and page[most][1] or old_through
    save_cold_part(name, part)
  end
  if part.high <= old_through then part.split, part.below = old_through, part.count end
  return part
end
