-- Purges the first of some finished messages. Arguments: seqs; seen, up to which the caller knows what open work shows.
-- It first looks at the mail since then, and purges nothing if there is too much, or if that shows any of the seqs.
-- Result: since, as from find_showing.lua; taken, how many of the seqs it has dealt with; erased, those that it purged.
-- Bound: a STEP, and then one purge. run.py gives it 100 seqs, with 256 KiB of text and one message more.
--
-- @include cold/lib/holding.lua
-- @include cold/lib/loans.lua
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/spare_room.lua
-- @include journal/lib/tables.lua
-- @include mailbox/lib/recipients.lua
-- @include mailbox/lib/retracting.lua
-- @include retention/lib/showing.lua

local result, doomed = { since = showing_after(args.seen), taken = 0, erased = {} }, set_of(args.seqs)
if result.since.more then return result end
for _, one in ipairs(result.since.found) do
  for _, seq in ipairs(one.shows) do
    if doomed[seq] then return result end
  end
end

local function erase(seq)
  local cost, message = 5 + cost_of_return(seq), message_state(seq, true)
  if message.purged then return end
  local event = retraction_of(message, SYSTEM, true)
  expect(event.forwards or {}, PREVIEW)
  for _, forward in ipairs(event.forwards or {}) do cost = cost + cost_of_return(forward) end
  call('HSET', key('retention'), 'in_files', commit_retraction(message, event))
  work, result.erased[#result.erased + 1] = work + cost, seq
end

local returning = {}
for i, seq in ipairs(args.seqs) do returning[i] = { seq = seq } end
check_room_to_return(returning)
expect(args.seqs, PREVIEW)
for i, seq in ipairs(args.seqs) do
  local ok, failure = pcall(erase, seq)
  -- The next call begins with this message, and so can ask for the old mail that it lacks.
  if not ok and #result.erased > 0 and type(failure) == 'table' and failure.problem then break end
  if not ok then error(failure, 0) end
  result.taken = i
  if work >= STEP then break end
end
return result
