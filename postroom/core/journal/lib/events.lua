-- Reading the journal's events.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua

-- The stored JSON of an event, and its checksum.
local function entry(seq)
  local found = call('XRANGE', key('journal'), seq, seq)[1]
  if found then return found[2][2], found[2][4] end
end

local function event_at(seq)
  return cjson.decode((entry(seq)))
end
