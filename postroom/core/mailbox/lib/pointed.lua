-- Text that one message shows of another: a subject, a move's note, a prerequisite's result. It is read when it is shown,
-- so that a retraction or a purge reaches it.
--
-- @include journal/lib/base.lua
-- @include journal/lib/events.lua
-- @include mailbox/lib/messages.lua

-- The most text that one answer takes from Redis, which serves nobody else while it encodes a reply.
local REPLY_BYTES = 2097152

-- A message's own subject, or false once it is retracted. A forward that has none has that of the message in its field
-- `subject_via`, for as long as that is not retracted. POSTROOM_MAX_FORWARD_DEPTH bounds such a chain.
local function subject_of(seq)
  local retracted, via, source = message_fields(seq, 'retracted', 'subject_via', 'subject_from')
  if retracted or (via and message_fields(via, 'retracted')) then return false end
  if via then return subject_of(source) end
  return (text_of(seq) or ''):match('^%Z*')
end

-- The note that a notice ends with, or nil. Past `most` bytes it is cut, and the second result is true.
local function note_of(seq, most)
  local start = not message_fields(seq, 'retracted') and text_of(seq)
  local offset = start and select(2, start:find('\n\n', 1, true))
  if not offset then return nil end
  local cut = text_size(seq) - offset > most
  local note = most > 0 and text_part(seq, offset, most) or ''
  work = work + 1 / 2 + #note / BYTES_PER_WORK
  return cut and note:gsub('[\192-\255][\128-\191]*$', '') or note, cut or nil
end

-- The most that each of these texts may take, if they are to share REPLY_BYTES and the short ones stay whole.
local function fair_share(sizes)
  table.sort(sizes)
  local left = REPLY_BYTES
  for i, bytes in ipairs(sizes) do
    local share = math.floor(left / (#sizes - i + 1))
    if bytes > share then return share end
    left = left - bytes
  end
  return REPLY_BYTES
end

-- What a `ready` notice shows of each prerequisite. Without `full`, only enough for a preview.
local function results_of(notice, full)
  local pointers, sizes, shown = event_at(notice).message.results, {}, {}
  for i, pointer in ipairs(full and pointers or {}) do sizes[i] = pointer.result and text_size(pointer.result) or 0 end
  local share = full and fair_share(sizes) or PREVIEW_BYTES
  for i = 1, full and #pointers or math.min(#pointers, 2) do
    local one = pointers[i]
    local subject_from, via, retracted = message_fields(one.seq, 'subject_from', 'subject_via', 'retracted')
    one.subject = not retracted and subject_of(not via and subject_from or one.seq)
    if one.result and not retracted then one.note, one.cut = note_of(one.result, share) end
    shown[i], work = one, work + 1
  end
  return shown
end
