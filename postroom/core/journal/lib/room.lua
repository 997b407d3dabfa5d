-- The journal's memory. Our scripts may write past `maxmemory`, so `check_room` is the only thing that stops
-- growth. It refuses new mail at 90%, while everything that settles existing mail goes on.
--
-- @include journal/lib/base.lua

local function memory()
  local info = call('INFO', 'memory')
  local function bytes(field)
    local _, last = info:find('\n' .. field .. ':', 1, true)
    return last and tonumber(info:match('%d+', last)) or 0
  end
  return bytes('used_memory'), bytes('maxmemory')
end

local function check_room(bytes)
  local used, limit = memory()
  if limit > 0 and used + bytes >= 0.9 * limit then
    refuse(507, 'journal_full', 'The journal uses ' .. used .. ' of its ' .. limit .. ' bytes, so it takes no new mail or long notes. ' ..
      'The operator must raise POSTROOM_JOURNAL_MAX_MEMORY (maxmemory, on a Redis of their own) and restart.')
  end
end
