-- Reading old mail, which lies in the database. Every event up to `meta.cold` is there, and so is its message, unless that
-- has stayed in Redis or come back. What Redis has always counts.
--
-- A script cannot ask the database. So one that lacks something stops with `need_cold`, and journal/lending.py runs it
-- again with a loan: all that it has asked for so far. Redis rolls nothing back, so a script must ask
-- before its first event. Open work never has to, since all that it points to stays in Redis (see holding.lua).
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua

-- How much of a message is asked for: its state; that, its event and the start of its text; or all of it.
local STATE, PREVIEW, WHOLE = 1, 2, 3

-- Has `rows` by seq and `answers` by the names of their questions. It is good only if the database had taken in every
-- move that Redis has made, and none that Redis knows nothing of. Those change no event, so an export may do without that.
local loan, database_is_newer = args.loan, nil
if loan then
  local version = tonumber(call('HGET', key('moving'), 'version')) or 0
  database_is_newer = loan.base > version and not args.only_events
  if loan.version < version or database_is_newer then loan = nil end
end
-- When the request first ran. A question about a time counts from this, so that it is the same in the next run.
local began = args.loan and args.loan.began or now
-- By seq, what `lacking` has found; the lists of seqs that `expect` was given; and the answers that were used.
local lacks, expected, used_answers

local function need(what)
  refuse(503, 'need_cold', 'This needs old mail.', {
    need = what, version = tonumber(call('HGET', key('moving'), 'version')), began = began, wrote = head > tonumber(meta.seq),
    used = used_answers or {}, newer = database_is_newer,
  })
end

-- The answer to a question, which cold/questions.py gives. `name` must say all that the answer depends on.
local function ask(name, question)
  local answer = loan and loan.answers[name]
  -- Each has cost a run of the script, so a step takes only a few.
  work = work + 25
  question.name = name
  if not answer then need(question) end
  used_answers = used_answers or {}
  used_answers[#used_answers + 1] = name
  return answer
end

-- What Redis lacks of whatever has this seq: 'all', or the 'text' of a message that has come back without it, or false.
local function lacking(seq)
  if meta.cold == 0 then return false end
  seq = tonumber(seq)
  if seq > meta.cold or seq < 1 then return false end
  lacks = lacks or {}
  if lacks[seq] == nil then
    local sender, textless = unpack(call('HMGET', key('message', seq), 'from', 'textless'))
    lacks[seq] = not sender and 'all' or textless and 'text'
  end
  return lacks[seq]
end

local function is_cold(seq)
  return lacking(seq) == 'all'
end

-- Says that the script is likely to read these too, so that they are all asked for with the first that it lacks.
local function expect(seqs, level)
  if meta.cold > 0 then expected = { seqs = seqs, level = level, earlier = expected } end
end

-- What was lent for a seq that is cold, or nil for any other. It has `event` and `sum`, and for a message `fields`, `text`,
-- `size`, `links`, and its own lists. cold/rows.py and cold/reading.py say more.
-- One who asks `for_text` must take nothing else from it, since Redis may have the rest.
local function borrowed(seq, level, for_text)
  local lacked = lacking(seq)
  if not lacked or (lacked == 'text' and not for_text) then return nil end
  local rows = loan and loan.rows or {}
  local row = rows[tostring(tonumber(seq))]
  if row and row.level >= level then
    work, row.counted = work + (row.counted and 0 or row.state_bytes / BYTES_PER_WORK), true
    return row
  end
  local wanted, more = { { tonumber(seq), level } }, expected
  while more do
    for _, other in ipairs(more.seqs) do
      row = rows[tostring(tonumber(other))]
      if not (row and row.level >= more.level) and lacking(other) then wanted[#wanted + 1] = { tonumber(other), more.level } end
    end
    more = more.earlier
  end
  need({ kind = 'rows', wanted = wanted })
end

-- For a script that writes as it goes: has them all at hand first.
local function borrow_all(seqs, level, with_texts)
  expect(seqs, level)
  for _, seq in ipairs(meta.cold > 0 and seqs or {}) do borrowed(seq, level, with_texts) end
end
