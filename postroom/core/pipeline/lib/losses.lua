-- What a view lacks after it has lost its data. Every message up to `through` is then owed to it, as if it were in
-- `owed:VIEW`. A job moves them there a step at a time (owe_lost.lua) before it starts to repair them.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua

local function lost_through(view)
  return tonumber(call('HGET', key('lost', view), 'through')) or 0
end

-- How often the view has lost its data. A write counts only if this is the same after it as before.
local function losses_of(view)
  return tonumber(call('HGET', key('lost', view), 'count')) or 0
end
