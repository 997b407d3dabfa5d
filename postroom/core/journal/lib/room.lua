-- The journal's memory. Our scripts may write past `maxmemory`, so these checks are all that stops growth.
-- New mail stops first, and then every write that a loop could repeat (see spare_room.lua). What ends work has no check.
--
-- @include journal/lib/base.lua

-- Kept free for each open question or task: the notice of its end, with the longest note that is never refused.
local SHORT_NOTE_BYTES, ENDING_BYTES = 4096, 7168

local function memory()
  local info = call('INFO', 'memory')
  local function bytes(field)
    local _, last = info:find('\n' .. field .. ':', 1, true)
    return last and tonumber(info:match('%d+', last)) or 0
  end
  return bytes('used_memory'), bytes('maxmemory')
end

local function refuse_full(used, limit, what)
  refuse(507, 'journal_full', 'The journal uses ' .. used .. ' of its ' .. limit .. ' bytes, and keeps ' ..
    meta.awaited * ENDING_BYTES .. ' for ending open work. So it takes no ' .. what ..
    '. The operator must raise POSTROOM_JOURNAL_MAX_MEMORY (maxmemory, on a Redis of their own) and restart.')
end

-- Refuses new mail of this size at 90% of the limit, or at 95% with what is kept free.
local function check_room(bytes)
  local used, limit = memory()
  if limit > 0 and (used + bytes >= 0.9 * limit or used + bytes + meta.awaited * ENDING_BYTES >= 0.95 * limit) then
    refuse_full(used, limit, 'new mail or long notes')
  end
end
