-- Finding a time in the journal. Its events are in the order of their times, except where the clock stepped back.
-- So each run of events between two such steps is searched by itself.
--
-- @include cold/lib/loans.lua
-- @include journal/lib/base.lua
-- @include journal/lib/events.lua
-- @include journal/lib/keys.lua

-- Any runs before these are taken for one.
local MOST_RUNS = 8

-- The last of one run's events that is at or before a time, or the seq before its first.
local function cut_in(first, last, time, floor)
  local old = math.max(first - 1, math.min(last, meta.cold))
  local low, high = old, last
  while low < high do
    local middle = math.ceil((low + high) / 2)
    if event_at(middle).at <= time then low = middle else high = middle - 1 end
  end
  if low > old or old < first or old <= floor or time >= tonumber(call('HGET', key('moving'), 'latest_at')) then return low end
  return ask(string.format('time %d %d %d', time, first, old), { kind = 'time', time = time, first = first, last = old })[1]
end

-- Where a time falls in each run, the newest first: { first, cut }. A run's events up to `cut` are at or before it.
-- A caller to whom all cuts up to the seq `floor` are the same may spare the database a question.
local function cuts_at(time, floor)
  local firsts, cuts, last = call('LRANGE', key('clock_steps'), 1 - MOST_RUNS, -1), {}, head
  for i = #firsts, 0, -1 do
    local first = tonumber(firsts[i]) or 1
    cuts[#cuts + 1], last = { first = first, cut = cut_in(first, last, time, floor or 0) }, first - 1
  end
  return cuts
end

local function at_or_before(cuts, seq)
  for _, run in ipairs(cuts) do
    if seq >= run.first then return seq <= run.cut end
  end
end

-- The last seq at or before a time, or 0. Whatever their own times say, the events before it came earlier still.
local function last_seq_by(time, floor)
  for _, run in ipairs(cuts_at(time, floor)) do
    if run.cut >= run.first then return run.cut end
  end
  return 0
end
