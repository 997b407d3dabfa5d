-- Finds the messages that wait in any of some lines. Arguments: lines, seqs. Result: those of the seqs.
-- Bound: the seqs given, which are a job's page of at most 200.
--
-- @include journal/lib/base.lua
-- @include pipeline/lib/lines.lua

local seqs = {}
for _, seq in ipairs(args.seqs) do
  local waits = false
  for _, line in ipairs(args.lines) do waits = waits or is_in_line(line, seq) end
  if waits then seqs[#seqs + 1] = seq end
end
return seqs
