-- The journal's memory. Scripts may write past `maxmemory`, so this is the only thing that stops growth:
-- new mail is refused at 90%, and all that settles existing mail goes on.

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
