-- The only file that reads a message's own keys: its fields, its text, its id and its lists. Or for old mail, its row.
-- What never changes, such as its `to` and its thread, is in its event: see `event_at`.
--
-- @include cold/lib/loans.lua
-- @include journal/lib/base.lua
-- @include journal/lib/events.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/tables.lua

-- Enough for a subject and a preview at any usual length. A longer subject is read whole.
local PREVIEW_BYTES = 2048

local function seq_in_redis(id)
  return tonumber(call('HGET', key('ids'), id:sub(#'MESSAGE:' + 1)))
end

-- The seq of the message with this id, or nil. An id may also be a message's seq, in digits.
-- For old mail, `level` is how much of it the script will read, and `others` are the ids that it will look up next.
local function seq_of(id, level, others)
  if tonumber(id) then
    local row = borrowed(id, level or PREVIEW)
    return (row and row.fields or call('EXISTS', key('message', id)) == 1) and tonumber(id) or nil
  end
  local seq = seq_in_redis(id)
  if seq or meta.cold == 0 then return seq end
  seq = loan and loan.answers[id]
  if seq then return seq > 0 and seq <= meta.cold and seq or nil end
  local ids = { id }
  for _, other in ipairs(others or {}) do
    ids[#ids + 1] = other:sub(1, 8) == 'MESSAGE:' and not seq_in_redis(other) and other or nil
  end
  need({ kind = 'ids', ids = ids, level = level or PREVIEW })
end

-- The named fields of a message's live state, each false if it is absent. journal/lib/keys.lua lists them.
local function message_fields(seq, ...)
  local row = meta.cold > 0 and borrowed(seq, STATE)
  if not row then return unpack(call('HMGET', key('message', seq), ...)) end
  local values = { ... }
  for i, field in ipairs(values) do values[i] = row.fields and row.fields[field] or false end
  return unpack(values)
end

-- All of those fields. There is one for each recipient, so prefer `message_fields`.
local function all_message_fields(seq)
  local row = borrowed(seq, STATE)
  return row and (row.fields or {}) or hash(key('message', seq))
end

-- The seqs of its `forwards` or its `successors`, oldest first.
local function later_messages(seq, sort)
  local row = borrowed(seq, STATE)
  local seqs = row and append({}, row[sort] or {}) or call('ZRANGE', key(sort, seq), 0, -1)
  for i, later in ipairs(seqs) do seqs[i] = tonumber(later) end
  return seqs
end

-- Each list that `delivered_to_any` has been given, as a set.
local as_sets = {}

-- Whether one of `names` is among a message's recipients. It goes through the shorter of the two lists.
local function delivered_to_any(seq, names)
  local name, row = key('message', seq), borrowed(seq, STATE)
  if row then
    work = work + #names / 64
    for _, agent in ipairs(names) do
      if row.fields['@' .. agent] then return true end
    end
    return false
  end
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

local function text_size(seq)
  local row = borrowed(seq, STATE, true)
  return row and row.size or call('STRLEN', key('text', seq))
end

-- These bytes of a message's text, counted from the start of its subject.
local function text_part(seq, offset, bytes)
  local row = borrowed(seq, offset + bytes <= PREVIEW_BYTES and PREVIEW or WHOLE, true)
  return row and (row.text or ''):sub(offset + 1, offset + bytes) or call('GETRANGE', key('text', seq), offset, offset + bytes - 1)
end

-- Subject, NUL, body, and perhaps NUL and a listing; or nil once it is purged. Without `full`, the body may be cut short.
local function text_of(seq, full)
  local text = not full and text_part(seq, 0, PREVIEW_BYTES)
  if not text or not text:find('%z') then
    local row = borrowed(seq, WHOLE, true)
    if row then return row.text end
    return call('GET', key('text', seq)) or nil
  end
  if #text < PREVIEW_BYTES then return text end
  return (text:gsub('[\192-\255][\128-\191]*$', '')) -- The cut may have split a character.
end

-- The JSON that lists a message's attachments, or nil. `bytes` is its field `listing`.
local function listing_of(seq, bytes)
  if not bytes then return nil end
  work = work + bytes / BYTES_PER_WORK
  local row = borrowed(seq, PREVIEW, true)
  return row and (row.listing or '') or call('GETRANGE', key('text', seq), -bytes, -1)
end

-- False for mail that is not due yet, or was called off before it was.
local function has_arrived(seq)
  return message_fields(seq, 'offered') or not event_at(seq).message.deliver_at
end

-- A task's last 200 moves. work/lib/describe.lua reads them.
local function moves_of(seq)
  local row = borrowed(seq, STATE)
  return row and row.moves or call('LRANGE', key('moves', seq), 0, -1)
end

local function last_move(seq)
  local row = borrowed(seq, STATE)
  return row and row.moves and row.moves[#row.moves] or call('LINDEX', key('moves', seq), -1) or ''
end

-- The seq of the event of a task's last move.
local function last_move_of(seq)
  return tonumber(last_move(seq):match('^%d+'))
end

-- The same, if that event has a notice.
local function last_notice_of(seq)
  return tonumber(last_move(seq):match('^(%d+):'))
end

-- The name of that move, such as `lapsed`.
local function last_move_name(seq)
  return last_move(seq):match('[^:]*$')
end

-- A message as it stands now, whoever reads it. mailbox/stored.py decodes this.
-- The second result is its field `forwards`, unless it is retracted.
local function read_message(seq, full)
  borrowed(seq, full and WHOLE or PREVIEW, true)
  local version, retracted, reached, task, assignee, listing, forwards =
    message_fields(seq, 'version', 'retracted', 'reached', 'task', 'assignee', 'listing', 'forwards')
  local stored, sum = entry(seq)
  return {
    event = stored, sum = sum, version = tonumber(version), retracted = tonumber(retracted), reached = tonumber(reached),
    task = task and { state = task, assignee = assignee or nil } or nil,
    text = not retracted and text_of(seq, full) or nil, listing = not retracted and listing_of(seq, listing) or nil,
  }, not retracted and forwards
end
