-- Lists dead letters, or hands them back to their stage. Arguments: stages; optional seq; retry, or skip and limit.
-- Result: total, and letters, a list of { stage, seq, error, at, message_id }.

local letters, total = {}, 0
for _, stage in ipairs(args.stages) do
  local seqs = {}
  for _, seq in ipairs(call('HKEYS', key('dead', stage))) do
    if not args.seq or args.seq == tonumber(seq) then seqs[#seqs + 1] = tonumber(seq) end
  end
  table.sort(seqs)
  for _, seq in ipairs(seqs) do
    total = total + 1
    if args.retry then
      call('HDEL', key('dead', stage), seq)
      hold(stage, 'retry', { seq }, 86400000)
    elseif total > args.skip and #letters < args.limit then
      local letter = cjson.decode(call('HGET', key('dead', stage), seq))
      letter.stage, letter.seq, letter.message_id = stage, seq, (entry(seq) or ''):match('"id":"(MESSAGE:[%x-]+)"')
      letters[#letters + 1] = letter
    end
  end
end
return { total = total, letters = letters }
