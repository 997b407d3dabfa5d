-- Marks the caller's deliveries. Arguments: ids, mark, sends_per_minute, paused; again, if it has been here before.
-- Result: results, which has for each message its id and its delivery or a problem. Or `unfinished`, a plan for those
-- that did not fit in one step: once that has ended, the same call changes nothing more, and gives the results.
-- Or only `paused`, if looking the ids up took a step.
-- Bound: a STEP to look the ids up, a STEP to mark them, and one task's deliveries more.
--
-- @include agents/lib/caller.lua
-- @include cold/lib/loans.lua
-- @include journal/lib/base.lua
-- @include journal/lib/events.lua
-- @include journal/lib/plans.lua
-- @include mailbox/lib/access.lua
-- @include mailbox/lib/deliveries.lua
-- @include mailbox/lib/freshness.lua
-- @include mailbox/lib/marking.lua
-- @include mailbox/lib/marks.lua
-- @include mailbox/lib/messages.lua
-- @include mailbox/lib/rate.lua

local me = caller
local mark, scope, looked_up = args.mark, scope_of(me), args.paused or {}
local given_seqs = {}
for _, id in ipairs(args.ids) do given_seqs[#given_seqs + 1] = tonumber(id) end
expect(given_seqs, PREVIEW)
for i = #looked_up + 1, #args.ids do
  if work >= STEP then return { paused = looked_up } end
  local id = args.ids[i]
  local seq = seq_of(id, PREVIEW, args.ids)
  local readable = seq and may_read(scope, seq)
  looked_up[i] = { id = readable and tonumber(id) and event_at(seq).message.id or id, seq = readable and seq or nil }
end

local results, seqs, named, changing, found = {}, {}, {}, 0, {}
for _, result in ipairs(looked_up) do found[#found + 1] = result.seq end
expect(found, STATE)
for _, result in ipairs(looked_up) do
  local seq = result.seq
  local d = seq and delivery(seq, me.name)
  if not seq then
    result.problem = { status = 404, code = 'not_found', detail = NO_SUCH_MESSAGE }
  elseif not d then
    result.problem = { status = 403, code = 'not_recipient', detail = 'Only a recipient can mark a message.' }
  end
  if not (seq and named[seq]) then -- One request may name a message by both its id and its seq.
    named[seq or 0], results[#results + 1], seqs[#seqs + 1] = true, result, d and seq or nil
    if d and (mark == 'unarchived' and d.archived or mark ~= 'unarchived' and is_open(d)) then changing = changing + 1 end
  end
end

if not args.again then check_mark_limits(me.name, mark, changing) end
-- The marks have a step of their own. What has its mark already is free, so that the second call gets through all the ids.
work = -#seqs
local problems, count, taken = mark_some(me.name, seqs, mark)
if TELLS_SENDER[mark] and count > 0 and not args.again then count_send(me.name) end
if taken < #seqs then
  local rest = {}
  for i = taken + 1, #seqs do rest[#rest + 1] = seqs[i] end
  table.sort(rest)
  return { unfinished = put_off({ does = 'mark', agent = me.name, session = me.session, mark = mark, seqs = rest }, {}) }
end

local old_through, marked = old_through_of(me.name), #args.ids == 0
for _, result in ipairs(results) do
  result.problem = result.problem or problems[result.seq]
  if not result.problem then
    local d = delivery(result.seq, me.name)
    result.state, result.freshness, result.archived = d.state, freshness(d, result.seq, old_through), d.archived
    marked = true
  end
end
if not marked then
  local problem = results[1].problem
  refuse(problem.status, problem.code, problem.detail)
end
return { results = results }
