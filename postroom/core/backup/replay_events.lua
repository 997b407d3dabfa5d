-- Appends and applies events that another journal recorded. Those already here are passed over.
-- Arguments: restoring. Texts: for each event its JSON, then its message's text, which is empty if it has none.
-- Result: the last seq.
--
-- @include journal/lib/base.lua
-- @include journal/lib/commit.lua
-- @include journal/lib/events.lua

for i = 4, #ARGV, 2 do
  local event = cjson.decode(ARGV[i])
  if event.seq == head + 1 then
    record(event, ARGV[i], ARGV[i + 1] ~= '' and ARGV[i + 1] or nil)
  elseif entry(event.seq) ~= ARGV[i] then
    refuse(409, 'journal_not_empty', 'This journal already holds other events. Restore into an empty one.')
  end
end
return head
