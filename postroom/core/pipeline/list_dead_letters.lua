-- Lists dead letters, by stage and then seq. Arguments: stages, skip, limit.
-- Result: total, and letters, a list of { stage, seq, error, at, message_id }.
--
-- @include journal/lib/base.lua
-- @include journal/lib/events.lua
-- @include journal/lib/keys.lua

local letters, total = {}, 0
for _, stage in ipairs(args.stages) do
  local seqs = {}
  for i, seq in ipairs(call('HKEYS', key('dead', stage))) do seqs[i] = tonumber(seq) end
  table.sort(seqs)
  for _, seq in ipairs(seqs) do
    total = total + 1
    if total > args.skip and #letters < args.limit then
      local letter = cjson.decode(call('HGET', key('dead', stage), seq))
      -- Matched as text, since the event may be too damaged to decode.
      letter.stage, letter.seq, letter.message_id = stage, seq, (entry(seq) or ''):match('"id":"(MESSAGE:[%x-]+)"')
      letters[#letters + 1] = letter
    end
  end
end
return { total = total, letters = letters }
