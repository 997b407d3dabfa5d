-- Records that between two seqs all mail is purged, but for some that later rounds must look at again.
-- Arguments: after, through; kept, those seqs.
-- Bound: one page of find_finished.lua.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua

call('ZREMRANGEBYSCORE', key('retention', 'kept'), args.after + 1, args.through)
for _, seq in ipairs(args.kept) do call('ZADD', key('retention', 'kept'), seq, seq) end
if args.through > (tonumber(call('HGET', key('retention'), 'through')) or 0) then
  call('HSET', key('retention'), 'through', args.through)
end
