-- Reads one message whole, with its receipts, its stages and its task's history. Arguments: id.
-- Bound: one message, with its deliveries, what it forwards, its prerequisites,
-- and its last 200 moves with 1 MiB of their notes.
--
-- @include agents/lib/caller.lua
-- @include cold/lib/loans.lua
-- @include journal/lib/base.lua
-- @include journal/lib/tables.lua
-- @include mailbox/lib/access.lua
-- @include mailbox/lib/recipients.lua
-- @include mailbox/lib/render.lua
-- @include pipeline/lib/stages.lua
-- @include work/lib/describe.lua

local scope = scope_of(caller)
local seq = readable_seq(scope, args.id, WHOLE)
local shown, state, inboxes = render_message(seq, scope, { full = true }), message_state(seq, true), set_of(scope.inboxes)
shown.stages, shown.receipts, shown.purged = stages_of(seq), {}, state.purged
for _, agent in ipairs(state.recipients) do
  if scope.everything or state.from == scope.agent or inboxes[agent] then
    shown.receipts[#shown.receipts + 1] = receipt(seq, agent, state.deliveries[agent])
  end
end
if shown.task then shown.task.history = task_history(seq, scope) end
return shown
