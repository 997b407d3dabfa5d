-- A delivery's freshness, which for a note or an answer may differ from its stored `standing`.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include mailbox/lib/deliveries.lua

-- Whether `old_through` applies. A new session turns all earlier notes and answers into history by moving that
-- one number, so that it need not touch each of them.
local function ages(d)
  return d.standing == 'new' and not WORK[d.kind]
end

local function freshness(d, seq, old_through)
  return ages(d) and seq <= old_through and 'history' or d.standing
end

local function old_through_of(agent)
  return tonumber(call('HGET', key('agent', agent), 'old_through')) or 0
end
