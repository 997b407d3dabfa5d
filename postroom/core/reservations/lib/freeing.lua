-- The ways in which a reservation ends, and the notices to those who waited for that.
--
-- @include journal/lib/base.lua
-- @include journal/lib/commit.lua
-- @include journal/lib/keys.lua
-- @include mailbox/lib/deliveries.lua

-- Commits `event` with a waking note from Postroom about a reservation or a refusal, which must still be stored.
local function commit_telling_holder(event, seq, notice)
  local holder, stored = unpack(call('HMGET', key('reservation', seq), 'holder', 'paths'))
  local paths = cjson.decode(stored)
  work = work + 5 + #stored / BYTES_PER_WORK
  local listed = table.concat(paths, '\n', 1, math.min(#paths, 10)) .. (#paths > 10 and '\nand ' .. #paths - 10 .. ' more' or '')
  local subject = notice.subject .. (#paths[1] <= 200 and ': ' .. paths[1] .. (#paths > 1 and ' and more' or '') or '')
  event.message = {
    id = 'MESSAGE:' .. next_uuid(), from = SYSTEM, to = { holder }, kind = 'note', notice = notice.state, wake = 'all',
  }
  commit(event, subject .. '\0' .. notice.text .. '\n\n' .. listed)
end

-- Takes an ended reservation out of the way of some refusals, as one event: up to the first that it was the last to block.
local function unblock_some(seq)
  local part = { after = seq, unblocked = {} }
  local event = { type = 'unblocked', by = SYSTEM, reservation = part }
  for i, refusal in ipairs(call('ZRANGE', key('in_way_of', seq), 0, 99)) do
    part.unblocked[i] = tonumber(refusal)
    if call('HGET', key('reservation', refusal), 'blockers') == '1' then
      part.ends = tonumber(refusal)
      return commit_telling_holder(event, refusal, {
        state = 'clear', subject = 'The way is clear',
        text = 'Nobody now holds these paths against you. They are not yours yet: reserve them, if you still need them.',
      })
    end
  end
  commit(event)
end

-- Does so for the rest of this script's STEP. The reservation's deadline comes back for any that are left.
local function unblock_refusals(seq)
  while work < STEP and call('EXISTS', key('in_way_of', seq)) == 1 do unblock_some(seq) end
end

-- Ends a reservation or a refusal. `why` is for whoever reads the journal.
local function free_reservation(seq, why, by)
  commit({ type = 'freed', by = by or SYSTEM, reservation = { ends = tonumber(seq), why = why } })
  unblock_refusals(seq)
end

-- What a `reservation` deadline does. See pipeline/run_deadlines.lua.
local function settle_reservation(seq)
  if call('EXISTS', key('reservation', seq)) == 1 then return free_reservation(seq, 'expired') end
  unblock_some(seq)
  unblock_refusals(seq)
end

-- Frees all that belongs to an `agent` or a `task`: at most POSTROOM_MAX_RESERVATIONS of each sort.
-- The refusals go first, so that none of them gets a notice.
local function free_reservations_of(owner, name, why)
  for _, sort in ipairs({ 'refusals', 'reservations' }) do
    for _, seq in ipairs(call('ZRANGE', key(sort, owner, name), 0, -1)) do free_reservation(seq, why) end
  end
end

-- Call it once a task's move from the state `before` is committed. It may commit further events.
local function free_task_reservations(seq, before, after)
  if OPEN_TASK[after] and (after ~= 'submitted' or before == 'submitted') then return end
  free_reservations_of('task', seq, 'task')
end
