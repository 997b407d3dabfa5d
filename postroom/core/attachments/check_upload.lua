-- Checks that the caller may upload this much, before its bytes are taken. Arguments: size, quota.
-- Result: the version of the last move of old mail.
-- Bound: one agent.
--
-- @include attachments/lib/uploads.lua
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua

check_quota(args.size, args.quota)
return tonumber(call('HGET', key('moving'), 'version')) or 0
