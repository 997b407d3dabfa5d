-- A message's successors are those that supersede it. Each side is shown only to one who may read it.
-- A retraction takes a message out of the successors.
--
-- @include cold/lib/loans.lua
-- @include journal/lib/base.lua
-- @include mailbox/lib/access.lua
-- @include mailbox/lib/messages.lua

-- Iterates over the direct successors that count for this scope, newest first: at most twice POSTROOM_MAX_SUCCESSORS.
local function successors_of(seq, scope)
  local seqs = later_messages(seq, 'successors')
  local left = #seqs
  expect(seqs, PREVIEW)
  return function()
    while left > 0 do
      local later = seqs[left]
      left, work = left - 1, work + 1
      if may_read(scope, later) and has_arrived(later) then return later end
    end
  end
end
