-- Marks the caller's deliveries. Arguments: ids, mark, sends_per_minute; again, if this request has been here before.
-- Result: results, which has for each message its id and its delivery or a problem. Or `unfinished`, a plan for those
-- that did not fit in one step: once that has ended, the same call changes nothing more, and gives the results.
-- Bound: a look at each id, up to a page of them; then a STEP of work, and one task's deliveries more.
--
-- @include agents/lib/caller.lua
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
local mark, scope, results, seqs, named, changing = args.mark, scope_of(me), {}, {}, {}, 0
for _, given in ipairs(args.ids) do
  local seq = seq_of(given)
  if not (seq and may_read(scope, seq)) then
    results[#results + 1] = { id = given, problem = { status = 404, code = 'not_found', detail = NO_SUCH_MESSAGE } }
  elseif not named[seq] then -- One request may name a message by both its id and its seq.
    local result, d = { id = tonumber(given) and event_at(seq).message.id or given }, delivery(seq, me.name)
    named[seq], results[#results + 1] = true, result
    if d then
      result.seq, seqs[#seqs + 1] = seq, seq
      if mark == 'unarchived' and d.archived or mark ~= 'unarchived' and is_open(d) then changing = changing + 1 end
    else
      result.problem = { status = 403, code = 'not_recipient', detail = 'Only a recipient can mark a message.' }
    end
  end
end

if not args.again then check_mark_limits(me.name, mark, changing) end
-- What has its mark costs nothing, so the second call gets through all the ids.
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
