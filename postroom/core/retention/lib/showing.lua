-- Finding open work, and the messages that it shows. All of them are in Redis.
--
-- @include cold/lib/holding.lua
-- @include cold/lib/loans.lua
-- @include cold/lib/open_work.lua
-- @include journal/lib/base.lua
-- @include journal/lib/events.lua
-- @include journal/lib/keys.lua
-- @include mailbox/lib/deliveries.lua
-- @include mailbox/lib/messages.lua

-- As `is_open_work`, without reading all the recipients of a note.
local function is_unfinished(seq)
  if is_cold(seq) then return false end
  local kind, scheduled = message_fields(seq, 'kind', 'scheduled')
  work = work + 1 / 2
  if not (WORK[kind] or scheduled) then return false end
  local fields = all_message_fields(seq)
  for _ in pairs(fields) do work = work + 1 / 16 end
  return is_open_work(seq, fields)
end

-- Gives { seq, shows } if this is open work that shows other messages.
local function showing(seq)
  local shows = is_unfinished(seq) and pointed_to_by(event_at(seq).message) or {}
  work = work + 2 * #shows
  return #shows > 0 and { seq = tonumber(seq), shows = shows } or nil
end

-- Looks at the messages after a seq, for up to a STEP. Gives { found, through, more }.
local function showing_after(after)
  local found, seqs = {}, call('ZRANGEBYSCORE', key('messages'), after + 1, head, 'LIMIT', 0, 2 * STEP + 1)
  for _, seq in ipairs(seqs) do
    if work >= STEP then return { found = found, through = seq - 1, more = true } end
    found[#found + 1] = showing(seq)
  end
  return { found = found, through = head, more = false }
end
