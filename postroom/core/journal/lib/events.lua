-- Reading the journal's events.
--
-- @include cold/lib/loans.lua
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua

-- The stored JSON of an event, and its checksum.
local function entry(seq)
  local row, stored, sum = borrowed(seq, PREVIEW), nil, nil
  if row then
    stored, sum = row.event, row.sum
  elseif tonumber(seq) <= meta.cold then
    sum, stored = (call('GET', key('event', seq)) or ''):match('^(%S*) (.*)$')
  else
    local found = call('XRANGE', key('journal'), seq, seq)[1]
    if found then stored, sum = found[2][2], found[2][4] end
  end
  work = work + #(stored or '') / BYTES_PER_WORK
  return stored, sum
end

-- An event's time, if it has one. It is found as text, since the event may be large, or too damaged to decode.
local function time_in(stored)
  local _, last = (stored or ''):find('"at":', 1, true)
  return last and tonumber(stored:match('^%d+', last + 1))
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
