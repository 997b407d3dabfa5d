-- A task's moves, as a get and a move show them.
--
-- @include mailbox/lib/messages.lua

local function task_history(seq)
  local moves = {}
  for i, moved in ipairs(moves_of(seq)) do
    local event_seq, at, by, state, move = moved:match('^(%d+):(%d+):(.*):(.*):(.*)$')
    moves[i] = { seq = tonumber(event_seq), at = tonumber(at), by = by, state = state, move = move }
  end
  return moves
end
