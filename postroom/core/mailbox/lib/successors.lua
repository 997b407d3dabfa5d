-- A message's successors are those that supersede it. Each side is shown only to one who may read it.
-- A retraction takes a message out of the successors.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include mailbox/lib/access.lua
-- @include mailbox/lib/messages.lua

-- Iterates over the direct successors that count for this scope, newest first: at most twice POSTROOM_MAX_SUCCESSORS.
local function successors_of(seq, scope)
  local seqs = call('ZRANGE', key('successors', seq), 0, -1)
  return function()
    while #seqs > 0 do
      local later = tonumber(table.remove(seqs))
      work = work + 1
      if may_read(scope, later) and has_arrived(later) then return later end
    end
  end
end
