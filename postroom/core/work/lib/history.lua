-- A task's moves, as a get and a move show them.
--
-- @include journal/lib/events.lua
-- @include mailbox/lib/messages.lua

local function task_history(seq)
  local moves = {}
  for i, moved in ipairs(moves_of(seq)) do
    local event = event_at(moved)
    moves[i] = { seq = event.seq, at = event.at, by = event.by, state = event.task.state, move = event.task.move }
  end
  return moves
end
