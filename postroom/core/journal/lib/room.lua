-- The journal's memory. Our scripts may write past `maxmemory`, so these checks are all that stops growth.
-- New work stops first, then other mail, and then every write that a loop could repeat (see spare_room.lua).
-- What ends work has no check, so room is kept free for it.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua

-- A notice with a note of up to SHORT_NOTE_BYTES. One is kept free for each of `meta.endings`: that is one for each open
-- question or task, and one for each recipient who has it open, since each of them may decline it.
local ENDING_BYTES, SHORT_NOTE_BYTES = 2048, 256

local function figure_in(info, label)
  local _, at = info:find(label, 1, true)
  return at and tonumber(info:match('%d+', at)) or 0
end

-- What is used, the limit, and by how much the first may swing. Redis counts the scripts' garbage as used, and Lua lets
-- its heap double before it collects. So the swing is about the size of the loaded scripts, and what the last ones left.
local function memory()
  local info = call('INFO', 'memory')
  return figure_in(info, '\nused_memory:'), figure_in(info, '\nmaxmemory:'), figure_in(info, '\nused_memory_scripts:') + 2 ^ 20
end

-- The memory in use from which new mail is refused, if it would add this many endings. Work leaves 5% for other mail.
local function mail_limit(limit, swing, endings)
  local kept = (meta.endings + endings) * ENDING_BYTES
  return math.min(0.9 * limit, (endings > 0 and 0.9 or 0.95) * limit - (kept > 0 and kept + swing or 0))
end

-- A move within this time shows that room is being made.
local MOVING_MS = 5000

local function refuse_full(used, limit, what)
  if (head > meta.cold or call('ZCOUNT', key('staying'), 0, 0) > 0) and math.abs(now - (call('HGET', key('moving'), 'at') or 0)) < MOVING_MS then
    refuse(503, 'journal_busy', 'The journal is full, and is moving old mail to the database. Try again in a second.', { retry_after = 1 })
  end
  refuse(507, 'journal_full', 'The journal uses ' .. used .. ' of its ' .. limit .. ' bytes, and keeps ' ..
    meta.endings * ENDING_BYTES .. ' for ending open work. So it takes no ' .. what ..
    '. End some work, or have the operator raise POSTROOM_JOURNAL_MAX_MEMORY (maxmemory, on a Redis of their own) and restart.' ..
    (meta.cold > 0 and ' `postroom status` says if something keeps old mail from moving to the database.' or ''))
end

-- INFO is an eighth of a send, so a busy producer's sends share one: a script that finds AMPLE_BYTES to spare replies with
-- the journal's seq as `ample_at`, and batcher.py passes that on until it is idle. It serves only small mail, and only
-- for AMPLE_EVENTS. So whatever else is written meanwhile, at most 4 MiB goes unmeasured, which is under 2% of the limit.
local AMPLE_BYTES, AMPLE_EVENTS, SMALL_BYTES = 2 ^ 28, 256, 16384

-- Refuses new mail of this size, unless it fits. `endings` is for a question or a task.
local function check_room(bytes, endings)
  endings = endings or 0
  local small = bytes + endings * ENDING_BYTES <= SMALL_BYTES
  if args.ample_at and small and math.abs(head - args.ample_at) < AMPLE_EVENTS then return end
  local used, limit, swing = memory()
  local spare = limit == 0 and math.huge or mail_limit(limit, swing, endings) - used
  if bytes >= spare then refuse_full(used, limit, endings > 0 and 'new questions or tasks' or 'new mail or long notes') end
  if spare >= AMPLE_BYTES then meta.ample_at = head end
end
