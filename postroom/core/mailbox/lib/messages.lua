-- The only file that reads a message's own keys: its fields, its text, its id and its moves.
-- excerpts.lua is a part of it that a send need not include.
-- What never changes, such as its `to` and its thread, is in its event: see `event_at`.
--
-- @include journal/lib/base.lua
-- @include journal/lib/events.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/tables.lua

-- Enough for a subject and a preview at any usual length. A longer subject is read whole.
local PREVIEW_BYTES = 2048

-- The seq of the message with this id, or nil. An id may also be a message's seq, in digits.
local function seq_of(id)
  if tonumber(id) then return call('EXISTS', key('message', id)) == 1 and tonumber(id) or nil end
  return tonumber(call('HGET', key('ids'), id:sub(#'MESSAGE:' + 1)))
end

-- The named fields of a message's live state, each false if it is absent. journal/lib/keys.lua lists them.
local function message_fields(seq, ...)
  return unpack(call('HMGET', key('message', seq), ...))
end

-- All of those fields. There is one for each recipient, so prefer `message_fields`.
local function all_message_fields(seq)
  return hash(key('message', seq))
end

-- Each list that `delivered_to_any` has been given, as a set.
local as_sets = {}

-- Whether one of `names` is among a message's recipients. It goes through the shorter of the two lists.
local function delivered_to_any(seq, names)
  local name = key('message', seq)
  -- A broadcast has nearly everyone, so trying a few names first saves going through it.
  if #names > 8 and delivered_to_any(seq, { unpack(names, 1, 4) }) then return true end
  if #names > 8 and call('HLEN', name) < #names then
    as_sets[names] = as_sets[names] or set_of(names)
    local fields = call('HKEYS', name)
    work = work + #fields / 16
    for _, field in ipairs(fields) do
      if field:sub(1, 1) == '@' and as_sets[names][field:sub(2)] then return true end
    end
    return false
  end
  for _, agent in ipairs(names) do
    work = work + 1 / 4
    if call('HEXISTS', name, '@' .. agent) == 1 then return true end
  end
  return false
end

-- Subject, NUL, body, and perhaps NUL and a listing; or nil once it is purged. Without `full`, the body may be cut short.
local function text_of(seq, full)
  local name = key('text', seq)
  local text = not full and call('GETRANGE', name, 0, PREVIEW_BYTES - 1)
  if not text or not text:find('%z') then return call('GET', name) or nil end
  if #text < PREVIEW_BYTES then return text end
  return (text:gsub('[\192-\255][\128-\191]*$', '')) -- The cut may have split a character.
end

local function text_size(seq)
  return call('STRLEN', key('text', seq))
end

-- The JSON that lists a message's attachments, or nil. `bytes` is its field `listing`.
local function listing_of(seq, bytes)
  if not bytes then return nil end
  work = work + bytes / BYTES_PER_WORK
  return call('GETRANGE', key('text', seq), -bytes, -1)
end

-- False for mail that is not due yet, or was called off before it was.
local function has_arrived(seq)
  return message_fields(seq, 'offered') or not event_at(seq).message.deliver_at
end

-- A task's last 200 moves. work/lib/describe.lua reads them.
local function moves_of(seq)
  return call('LRANGE', key('moves', seq), 0, -1)
end

-- The seq of the event of a task's last move.
local function last_move_of(seq)
  return tonumber((call('LINDEX', key('moves', seq), -1) or ''):match('^%d+'))
end

-- The name of that move, such as `lapsed`.
local function last_move_name(seq)
  return (call('LINDEX', key('moves', seq), -1) or ''):match('[^:]*$')
end

-- A message as it stands now, whoever reads it. mailbox/stored.py decodes this.
-- The second result is its field `forwards`, unless it is retracted.
local function read_message(seq, full)
  local version, retracted, reached, task, assignee, listing, forwards =
    message_fields(seq, 'version', 'retracted', 'reached', 'task', 'assignee', 'listing', 'forwards')
  local stored, sum = entry(seq)
  return {
    event = stored, sum = sum, version = tonumber(version), retracted = tonumber(retracted), reached = tonumber(reached),
    task = task and { state = task, assignee = assignee or nil } or nil,
    text = not retracted and text_of(seq, full) or nil, listing = not retracted and listing_of(seq, listing) or nil,
  }, not retracted and forwards
end
