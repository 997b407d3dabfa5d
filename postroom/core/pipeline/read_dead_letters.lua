-- Reads a stage's dead letters. Arguments: stage, seqs.
-- Result: taken (how many of the seqs), and found, a list of { stage, seq, error, at, message_id }.
-- Bound: one portion, so 200 letters, or 512 KiB of their messages' events and one event more.
--
-- @include cold/lib/loans.lua
-- @include journal/lib/base.lua
-- @include journal/lib/events.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/portions.lua
-- @include mailbox/lib/messages.lua

local letters = {}
expect(args.seqs, PREVIEW)
local taken = read_portion(args.seqs, function(seq)
  local parked = call('HGET', key('dead', args.stage), seq)
  if not parked then return 0 end
  local letter, stored = cjson.decode(parked), message_fields(seq, 'from') and entry(seq) or ''
  -- Matched as text, since the event may be too damaged to decode.
  letter.stage, letter.seq, letter.message_id = args.stage, seq, stored:match('"id":"(MESSAGE:[%x-]+)"')
  letters[#letters + 1] = letter
  return #parked + #stored
end)
return { taken = taken, found = letters }
