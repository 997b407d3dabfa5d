-- What keeps a message in Redis, and what brings one back. Only an event does either.
--
-- A message is held by those that point to it: by a recent one until that leaves, and by open work for as long as it is
-- open. So recent mail is read, and open work is changed, without the database.
--
-- @include cold/lib/loans.lua
-- @include cold/lib/sets.lua
-- @include journal/lib/base.lua
-- @include journal/lib/events.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/tables.lua
-- @include mailbox/lib/messages.lua

-- The seqs of all that is read in order to show or to end the message `m` of an event. A task's own notices, and the
-- successors of open work, come later than it does, so cold/choose_leavers.lua looks out for them.
local function pointed_to_by(m)
  local seqs = {}
  local function add(seq)
    seqs[#seqs + 1] = tonumber(seq) or nil
  end
  local function add_with_subject(seq)
    while seq do
      local via, source = message_fields(seq, 'subject_via', 'subject_from')
      add(seq)
      add(via)
      seq = source
    end
  end
  local function add_results(results)
    for _, pointer in ipairs(results or {}) do
      add_with_subject(pointer.seq)
      add(pointer.result)
    end
  end
  add_with_subject(m.subject_from)
  add(m.subject_via)
  add(m.replaces)
  add((m.notice or m.deliver_at) and m.parent)
  add_results(m.results)
  for _, shown in ipairs(m.forwards or {}) do
    add_with_subject(shown)
    add_results(message_fields(shown, 'results') and event_at(shown).message.results)
  end
  for _, needed in ipairs(m.needs or {}) do
    add_with_subject(needed)
    add(last_notice_of(needed))
  end
  return seqs
end

-- Keeps these messages in Redis until the event `seq` has left.
local function hold_through(seqs, seq)
  for _, held in ipairs(seqs) do
    local name = key('message', held)
    if (tonumber(call('HGET', name, 'held')) or 0) < seq then call('HSET', name, 'held', seq) end
  end
end

-- Puts a row back into Redis, less its text.
local function put_back(seq, row)
  local fields = { 'thinned', meta.cold, 'textless', 1 }
  for field, value in pairs(row.fields) do
    if #append(fields, { field, value }) >= 1000 then
      call('HSET', key('message', seq), unpack(fields))
      fields = {}
    end
  end
  if #fields > 0 then call('HSET', key('message', seq), unpack(fields)) end
  call('HSET', key('ids'), row.id, seq)
  call('SET', key('event', seq), row.sum .. ' ' .. row.event)
  if row.moves then call('RPUSH', key('moves', seq), unpack(row.moves)) end
  for _, sort in ipairs({ 'forwards', 'successors' }) do
    for _, later in ipairs(row[sort] or {}) do call('ZADD', key(sort, seq), later, later) end
  end
  for name, score in pairs(row.sets) do
    local part = cold_part(key(name))
    call('ZADD', key(name), score, seq)
    if part then
      count_in_cold_part(part, score, -1)
      save_cold_part(key(name), part)
    end
  end
  lacks[seq] = 'text'
end

-- Puts back those of these messages that have left: the `changed` without their texts, and the `pointed` whole.
-- The next move looks at each of them again.
local function bring_back(changed, pointed)
  expect(pointed, WHOLE)
  borrow_all(changed, PREVIEW)
  borrow_all(pointed, WHOLE, true)
  for _, seq in ipairs(append(append({}, changed), pointed)) do
    if is_cold(seq) then put_back(seq, borrowed(seq, PREVIEW)) end
    if seq <= meta.cold then call('ZADD', key('staying'), 0, seq) end
  end
  for _, seq in ipairs(pointed) do
    local row = borrowed(seq, WHOLE, true)
    if row then
      if row.text then call('SET', key('text', seq), row.text) end
      call('HDEL', key('message', seq), 'textless')
      lacks[seq] = false
    end
  end
end

-- Brings back all that an event changes or points to, and holds the latter. If it has to ask, it has written nothing.
local function prepare_for(event)
  local m, changed = event.message, {}
  if meta.cold > 0 then
    for _, one in ipairs(event.deliveries or {}) do
      changed[#changed + 1] = one.seq ~= changed[#changed] and one.seq or nil
    end
    for _, part in ipairs({ 'task', 'offered', 'settled', 'closed' }) do changed[#changed + 1] = event[part] and event[part].seq end
    changed[#changed + 1] = event.purged or event.retracted
    expect(append(changed, event.forwards or {}), PREVIEW)
    if m and m.parent then borrowed(m.parent, STATE) end
    if m then expect(append(append({}, m.forwards or {}), m.needs or {}), WHOLE) end
  end
  local pointed = m and pointed_to_by(m) or {}
  -- It loses a successor.
  pointed[#pointed + 1] = event.retracted and tonumber((message_fields(event.retracted, 'supersedes'))) or nil
  if meta.cold > 0 then bring_back(changed, pointed) end
  hold_through(pointed, event.seq)
end

-- How much of a step it takes to bring this message back. A delivery has some 32 bytes of its state.
local function cost_of_return(seq)
  local row = borrowed(seq, STATE)
  return row and 2 + row.state_bytes / 32 or 0
end
