-- A delivery's freshness, which may differ from its stored `standing`.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include mailbox/lib/deliveries.lua

-- Whether `old_through` applies. A new session turns all earlier notes and answers into history by moving that
-- one number, so that it need not touch each of them.
local function ages(d)
  return d.standing == 'new' and not WORK[d.kind]
end

-- The freshness of a delivery that does not age.
local function shown_standing(d)
  local standing = d.standing
  return standing == 'late' and 'new' or standing == 'blocked' and 'pending' or standing == 'withdrawn' and 'history' or standing
end

local function freshness(d, seq, old_through)
  return ages(d) and seq <= old_through and 'history' or shown_standing(d)
end

local function old_through_of(agent)
  return tonumber(call('HGET', key('agent', agent), 'old_through')) or 0
end
