-- Appends and applies events that another journal recorded, from the first, and stops early rather than run long.
-- Those already here are passed over.
-- Arguments: restoring. Texts: for each event its JSON, then its message's text, which is empty if it has none.
-- Result: how many it dealt with.
-- Bound: 500 deliveries, and then one event, which is applied whole as it was when it was recorded. replay.py gives it
-- 200 events or 256 KiB at most.
--
-- @include journal/lib/base.lua
-- @include journal/lib/commit.lua
-- @include journal/lib/events.lua
-- @include journal/lib/room.lua
-- @include mailbox/lib/messages.lua

local MOST_DELIVERIES = 500
-- What an event or a delivery may take of the journal's memory, with the keys that an agent's first mail makes.
local UNIT_MEMORY = 1024

local function deliveries_touched(event)
  local m, count = event.message, #(event.deliveries or {})
  if m then count = count + #(m.recipients or m.to) end
  if event.retracted then
    for _ in pairs(all_message_fields(event.retracted)) do count = count + 1 end
  end
  return count
end

-- A restore may use all of the memory, since the journal that was exported may have been past the point of taking mail.
local function check_fit(bytes)
  local used, limit = memory()
  if limit > 0 and used + bytes >= limit then
    refuse(507, 'journal_full', 'The export does not fit: after ' .. head .. ' events the journal uses ' .. used .. ' of its ' ..
      limit .. ' bytes. Raise POSTROOM_JOURNAL_MAX_MEMORY (maxmemory, on a Redis of your own), and run the same restore again.')
  end
end

local count, touched = 0, 0

local function replay(stored, text)
  local event = cjson.decode(stored)
  if event.seq == head + 1 then
    local deliveries = deliveries_touched(event)
    -- Twice, since the append-only file's buffer holds a copy until the script ends.
    check_fit(2 * (#stored + #text) + (deliveries + 1) * UNIT_MEMORY)
    record_mail(event, stored, text ~= '' and text or nil)
    apply_other_parts(event)
    touched = touched + deliveries
  elseif event.seq > meta.cold and entry(event.seq) ~= stored then
    refuse(409, 'journal_not_empty', 'This journal already holds other events. Restore into an empty one.')
  end
end

for i = 4, #ARGV, 2 do
  local ok, failure = pcall(replay, ARGV[i], ARGV[i + 1])
  -- The next call begins with this event, and so can ask for the old mail that it lacks, or follows a move.
  if not ok and count > 0 and type(failure) == 'table' and failure.problem then break end
  if not ok then error(failure, 0) end
  count = count + 1
  if touched >= MOST_DELIVERIES then break end
end
return count
