-- Finding a time in the journal, whose events are in the order of their times.
--
-- @include journal/lib/base.lua
-- @include journal/lib/events.lua

-- The last seq at or before a time, and at least `low`.
local function seq_at(time, low)
  local high = head
  while low < high do
    local middle = math.ceil((low + high) / 2)
    if event_at(middle).at <= time then low = middle else high = middle - 1 end
  end
  return low
end
