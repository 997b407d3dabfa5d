-- A delivery is one recipient's state of one message: { kind, state, standing, archived, wakes }.
-- Each lies in exactly one bucket, a sorted set named for those five values. So a filter picks buckets, and
-- a total adds up their sizes.
-- `standing` is the freshness as stored: new, pending, stale or history, or one of these three. freshness.lua gives the true one.
--   late        new, counted from when it was offered and not from its seq (see offers.lua)
--   blocked     a task that waits for others. It is pending, but never goes stale.
--   withdrawn   a task that was handed to others, or whose group its recipient has left. It is history, and only an
--               offer brings it back.
-- `kind` is the message's, after COPY if the recipient has it by `cc`. So a copy of a task is no work, and ages like a note.
-- A group has a delivery too, which stays read and history. That is what lets its members read the message.
--
-- @include journal/lib/base.lua
-- @include mailbox/lib/messages.lua

local WORK = { question = true, task = true }
local COPY = 'cc'
local OPEN_TASK = { submitted = true, working = true, input_required = true }

local function bucket_of(d)
  return d.kind .. ':' .. d.state .. ':' .. d.standing .. (d.archived and ':1' or ':0') .. (d.wakes and ':1' or ':0')
end

local function parse_bucket(bucket)
  local kind, state, standing, archived, wakes = bucket:match('^(%l+):(%l+):(%l+):(%d):(%d)$')
  return { kind = kind, state = state, standing = standing, archived = archived == '1', wakes = wakes == '1' }
end

local function delivery(seq, agent)
  local bucket = message_fields(seq, '@' .. agent)
  return bucket and parse_bucket(bucket) or nil
end

local function is_copy(d)
  return d.kind:sub(1, #COPY) == COPY
end

-- Whether this is a question or task that its recipient still owes.
local function is_open(d)
  return WORK[d.kind] and d.standing ~= 'history' and d.standing ~= 'withdrawn' or false
end

-- An entry for an event's `deliveries`: how the delivery `d` stands once the fields in `new` are changed.
-- Only an offer brings back a delivery that is withdrawn, or starts one that is blocked.
local function change(seq, agent, d, new)
  local archived, standing = new.archived, new.standing or d.standing
  if archived == nil then archived = d.archived end
  if d.standing == 'withdrawn' or (d.standing == 'blocked' and standing == 'pending') then standing = d.standing end
  return { seq = seq, agent = agent, state = new.state or d.state, standing = standing, archived = archived or nil }
end

local function differs(d, changed)
  return d.state ~= changed.state or d.standing ~= changed.standing or d.archived ~= (changed.archived or false)
end

local function at_least_read(d)
  return d.state == 'unread' and 'read' or d.state
end

-- How a delivery changes when its recipient replies. Gives the entry for an event's `deliveries`, or nil.
local function replied_to(seq, agent, d)
  local new = { state = at_least_read(d), standing = is_open(d) and d.standing ~= 'stale' and 'pending' or nil }
  if d.kind == 'question' then new = { state = 'done', standing = 'history' } end
  local changed = change(seq, agent, d, new)
  return differs(d, changed) and changed or nil
end

local function refuse_if_stale(d)
  if d and d.standing == 'stale' then
    refuse(409, 'stale_undecided', 'This ' .. d.kind .. ' is from before your session, and may no longer be wanted. ' ..
      'First mark it resumed, quarantined or abandoned' .. (d.kind == 'task' and '.' or ', or done.'))
  end
end
