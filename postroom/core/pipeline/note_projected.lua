-- Notes that a view now holds these messages. Arguments: view; losses, as count_losses gave it before the write;
-- written, a list of { seq, text version }; optional agents (the names written to the graph), through (the seq of
-- the view's checkpoint), and unembedded, a list of { seq, chunks } to join `line`.
-- Result: false, and nothing is noted, if the view has been emptied since.
-- Bound: one page of 200 messages, or about 1,000 names.
--
-- @include cold/lib/loans.lua
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/tables.lua
-- @include pipeline/lib/lines.lua
-- @include pipeline/lib/losses.lua

if losses_of(args.view) ~= args.losses then return false end
local read = {}
for _, written in ipairs(meta.cold > 0 and args.written or {}) do
  read[#read + 1] = has(key('owed', args.view), written[1]) and written[1] or nil
end
for _, waiting in ipairs(args.unembedded or {}) do read[#read + 1] = waiting[1] end
borrow_all(read, STATE)
for _, written in ipairs(args.written) do
  local seq, version = unpack(written)
  -- A message stays owed if, during the write, it was retracted or reached more agents.
  local owed = meta.cold == 0 or has(key('owed', args.view), seq)
  if owed and text_version_of(seq) <= version then call('SREM', key('owed', args.view), seq) end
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
