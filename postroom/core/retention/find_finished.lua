-- Sorts the next messages that are not purged into those that finished long enough ago, and the rest.
-- Arguments: cuts, from find_cutoff.lua; after and last, seqs; only_kept, to look only at those that earlier runs kept.
-- Result: finished, each { seq, text, attached } with their bytes; kept, the other seqs; through, the last seq dealt with.
-- Bound: 200 messages, or a STEP.
--
-- @include cold/lib/loans.lua
-- @include journal/lib/base.lua
-- @include journal/lib/events.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/ranges.lua
-- @include journal/lib/times.lua
-- @include mailbox/lib/messages.lua
-- @include retention/lib/showing.lua

local MOST = 200

local function finished_long_ago(seq)
  if is_unfinished(seq) then return false end
  local task, offered = message_fields(seq, 'task', 'offered')
  return at_or_before(args.cuts, task and last_move_of(seq) or tonumber(offered) or seq)
end

-- The earlier message that shows this one: its task, if it is a notice, or the one that it supersedes.
local function shown_with(seq)
  local task, replaced = message_fields(seq, 'about', 'supersedes')
  return tonumber(task or replaced)
end

local function attached_bytes(seq)
  local bytes = 0
  for _, upload in ipairs(message_fields(seq, 'listing') and event_at(seq).message.uploads or {}) do
    bytes, work = bytes + (call('HGET', key('upload', upload), 'size') or 0), work + 1 / 4
  end
  return bytes
end

local range = args.only_kept and { key = key('retention', 'kept'), none_old = true } or { key = key('messages') }
local seqs = first({ range }, { after = args.after, before = args.last + 1 }, MOST)
local through = seqs[MOST] or args.last

-- What each needs from the database is asked for together.
local unpurged, earlier, with_files = {}, {}, {}
expect(seqs, STATE)
for i, seq in ipairs(seqs) do
  local purged, listing = message_fields(seq, 'purged', 'listing')
  if not purged then
    unpurged[#unpurged + 1], earlier[#earlier + 1], with_files[#with_files + 1] = seq, shown_with(seq), listing and seq or nil
  end
  if work >= STEP / 2 and seqs[i + 1] then
    through = seq
    break
  end
end
expect(earlier, STATE)
expect(with_files, PREVIEW)

local finished, kept = {}, {}
for i, seq in ipairs(unpurged) do
  local other = shown_with(seq)
  if finished_long_ago(seq) and (not other or finished_long_ago(other)) then
    finished[#finished + 1] = { seq = seq, text = text_size(seq), attached = attached_bytes(seq) }
  else
    kept[#kept + 1] = seq
  end
  if work >= STEP and unpurged[i + 1] then
    through = seq
    break
  end
end
return { finished = finished, kept = kept, through = through }
