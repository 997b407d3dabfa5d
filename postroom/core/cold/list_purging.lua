-- Some purged messages whose text the database may still hold. Result: seqs; version, of the last move.
-- Bound: 500 seqs.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua

local seqs = call('ZRANGE', key('purging'), 0, 499)
for i, seq in ipairs(seqs) do seqs[i] = tonumber(seq) end
return { seqs = seqs, version = tonumber(call('HGET', key('moving'), 'version')) or 0 }
