-- How far mail should move now. A script that uses this takes the arguments age_ms (0 for no age) and everything.
--
-- @include journal/lib/base.lua
-- @include journal/lib/events.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/room.lua
-- @include pipeline/lib/leases.lua

-- As shares of the memory at which mail is refused: from the first, mail moves; from the second, it waits for no view.
local PRESSED, URGENT = 0.55, 0.75
-- Until it is urgent, this many of the latest events stay.
local RECENT_EVENTS = 1000

-- The seq up to which a stage has finished every event.
local function settled_through(stage)
  local group = group_of(stage)
  if not group then return 0 end
  return group.pending > 0 and seq_in(call('XPENDING', key('journal'), stage, '-', '+', 1)[1][1]) - 1 or group.delivered
end

-- Whether the wake stage must see each event. No backfill can make up for a webhook's call.
local function must_wake()
  return not meta.restoring and call('EXISTS', key('webhooks')) == 1
end

-- An event from the future was made while the clock was wrong, and must not hold up those after it.
local function is_older(stored, ms)
  local at = time_in(stored)
  return ms > 0 and (not at or math.abs(now - at) > ms)
end

-- Gives two seqs. Events may move up to the first, and past the second only if they are old.
local function move_bounds()
  local used, limit, swing = memory()
  local share = limit > 0 and used / math.max(1, mail_limit(limit, swing, math.min(meta.endings, 1))) or 0
  local most = must_wake() and settled_through('wake') or head
  if args.everything or share > URGENT then return most, most end
  for _, stage in ipairs({ 'graph', 'concepts', 'index' }) do most = math.min(most, settled_through(stage)) end
  return most, share > PRESSED and head - RECENT_EVENTS or 0
end
