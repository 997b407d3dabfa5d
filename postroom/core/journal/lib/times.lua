-- Finding a time in the journal. Its events are in the order of their times, except where the clock stepped back.
-- So each run of events between two such steps is searched by itself.
--
-- @include journal/lib/base.lua
-- @include journal/lib/events.lua
-- @include journal/lib/keys.lua

-- Any runs before these are taken for one.
local MOST_RUNS = 8

-- Where a time falls in each run, the newest first: { first, cut }. A run's events up to `cut` are at or before it.
local function cuts_at(time)
  local firsts, cuts, last = call('LRANGE', key('clock_steps'), 1 - MOST_RUNS, -1), {}, head
  for i = #firsts, 0, -1 do
    local first = tonumber(firsts[i]) or 1
    local low, high = first - 1, last
    while low < high do
      local middle = math.ceil((low + high) / 2)
      if event_at(middle).at <= time then low = middle else high = middle - 1 end
    end
    cuts[#cuts + 1], last = { first = first, cut = low }, first - 1
  end
  return cuts
end

local function at_or_before(cuts, seq)
  for _, run in ipairs(cuts) do
    if seq >= run.first then return seq <= run.cut end
  end
end

-- The last seq at or before a time, or 0. Whatever their own times say, the events before it came earlier still.
local function last_seq_by(time)
  for _, run in ipairs(cuts_at(time)) do
    if run.cut >= run.first then return run.cut end
  end
  return 0
end
