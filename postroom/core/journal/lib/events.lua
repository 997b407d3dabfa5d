-- Reading the journal's events.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua

-- The stored JSON of an event, and its checksum.
local function entry(seq)
  local found = call('XRANGE', key('journal'), seq, seq)[1]
  if not found then return end
  work = work + #found[2][2] / BYTES_PER_WORK
  return found[2][2], found[2][4]
end

-- An event's JSON with one of its lists emptied: `deliveries`, `recipients`, `copied` or `named`, which may have thousands
-- of items. None holds a bracket, and text cannot look like a key, since its quotes are escaped.
local function without(list, stored)
  local _, opening = stored:find('"' .. list .. '":[', 1, true)
  return opening and stored:sub(1, opening) .. stored:sub((stored:find(']', opening, true))) or stored
end

-- An event's JSON, less its deliveries and its message's recipients.
local function brief_entry(stored)
  return without('named', without('copied', without('recipients', without('deliveries', stored or ''))))
end

local function event_at(seq)
  return cjson.decode(brief_entry((entry(seq))))
end
