-- The next uploads that the journal keeps, by seq. Arguments: after. Result: seq, id, owner, size and sha256 of each.
-- Bound: 500 uploads.
--
-- @include attachments/lib/uploads.lua
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua

local found, uploads = call('ZRANGEBYSCORE', key('uploads'), args.after + 1, '+inf', 'WITHSCORES', 'LIMIT', 0, 500), {}
for i = 2, #found, 2 do uploads[i / 2] = describe_upload(found[i]) end
return uploads
