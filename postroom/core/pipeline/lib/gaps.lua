-- A view's gap is the range of old messages of which it may lack any: those after `after`, up to `through`. It stands
-- for them in place of `owed:VIEW`. A job that will walk over all of it takes it on, and closes it at the end.
-- If the gap was widened meanwhile, `widened` says from where, and that much of it stays.
--
-- The gap `vectors` is of the messages that found the index's lines full. See line_up_strays.lua.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/tables.lua

-- A job that failed is followed by another only after this long.
local FILL_AGAIN_MS = 60000

local function gap_of(view)
  if meta.cold == 0 then return nil end
  local after, through = unpack(call('HMGET', key('gap', view), 'after', 'through'))
  return after and { after = tonumber(after), through = tonumber(through) } or nil
end

local function is_in_gap(view, seq)
  local gap = gap_of(view)
  return gap and tonumber(seq) > gap.after and tonumber(seq) <= gap.through
end

local function widen_gap(view, after, through)
  local gap = hash(key('gap', view))
  call('HSET', key('gap', view), 'after', math.min(after, gap.after or after), 'through', math.max(through, gap.through or 0),
    'widened', math.min(after, gap.widened or after))
end

local function take_on_gap(view, job)
  call('HSET', key('gap', view), 'job', job)
  call('HDEL', key('gap', view), 'widened')
end

local function close_gap(view, job)
  local taker, widened = unpack(call('HMGET', key('gap', view), 'job', 'widened'))
  if taker ~= job then return end
  if not widened then return call('DEL', key('gap', view)) end
  call('HSET', key('gap', view), 'after', widened)
  call('HDEL', key('gap', view), 'job', 'asked_at')
end

local function wants_filling(view)
  local after, job, asked_at = unpack(call('HMGET', key('gap', view), 'after', 'job', 'asked_at'))
  if not after or meta.restoring or (job and has(key('jobs', 'running'), job)) then return false end
  return math.abs(now - (asked_at or 0)) > FILL_AGAIN_MS
end
