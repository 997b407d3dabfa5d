-- Marks the caller's deliveries. Arguments: ids, mark. Result: for each message, its id and its delivery or a problem.
--
-- @include agents/lib/caller.lua
-- @include journal/lib/base.lua
-- @include journal/lib/events.lua
-- @include mailbox/lib/access.lua
-- @include mailbox/lib/deliveries.lua
-- @include mailbox/lib/freshness.lua
-- @include mailbox/lib/marks.lua
-- @include mailbox/lib/messages.lua

local me = caller
local scope, results, seqs, named = scope_of(me), {}, {}, {}
for _, given in ipairs(args.ids) do
  local seq = seq_of(given)
  if not (seq and may_read(scope, seq)) then
    results[#results + 1] = { id = given, problem = { status = 404, code = 'not_found', detail = NO_SUCH_MESSAGE } }
  elseif not named[seq] then -- One request may name a message by both its id and its seq.
    local result = { id = tonumber(given) and event_at(seq).message.id or given }
    named[seq], results[#results + 1] = true, result
    if delivery(seq, me.name) then
      result.seq, seqs[#seqs + 1] = seq, seq
    else
      result.problem = { status = 403, code = 'not_recipient', detail = 'Only a recipient can mark a message.' }
    end
  end
end

local problems, old_through, marked = mark_all(me.name, seqs, args.mark), old_through_of(me.name), #args.ids == 0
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
return results
