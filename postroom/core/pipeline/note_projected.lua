-- Notes that a view now holds these messages. Arguments: view; losses, as count_losses gave it before the write;
-- written, a list of { seq, text version }; optional agents (the names written to the graph), through (the seq of
-- the view's checkpoint), and unembedded, a list of { seq, chunks } to join `line`.
-- Result: false, and nothing is noted, if the view has been emptied since.
-- Bound: one page of 200 messages, or about 1,000 names.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include pipeline/lib/lines.lua
-- @include pipeline/lib/losses.lua

if losses_of(args.view) ~= args.losses then return false end
for _, written in ipairs(args.written) do
  local seq, version = unpack(written)
  -- A message stays owed if, during the write, it was retracted or reached more agents.
  if text_version_of(seq) <= version then call('SREM', key('owed', args.view), seq) end
  if args.view == 'index' then call('ZREM', key('line', 'failed'), seq) end
end
for _, waiting in ipairs(args.unembedded or {}) do
  local seq, chunks = unpack(waiting)
  -- A job does not send live mail to the back.
  line_up(is_in_line('vectors', seq) and 'vectors' or args.line, seq, chunks)
end
for _, name in ipairs(args.agents or {}) do call('SREM', key('owed', 'agents'), name) end
if args.through and args.through > (tonumber(call('HGET', key('views'), args.view)) or 0) then
  call('HSET', key('views'), args.view, args.through)
end
return true
