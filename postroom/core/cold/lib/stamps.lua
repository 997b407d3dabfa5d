-- Telling whether a message has changed between the two halves of a move.

-- Takes its fields of these names. Whatever changes a message that may leave, or points to it, changes one of them.
local function stamp_of(version, held, purged)
  return (version or '') .. ':' .. (held or '') .. ':' .. (purged or '')
end
