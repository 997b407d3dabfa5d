-- Checks that the caller may upload this much, before its bytes are taken. Arguments: size, quota.
-- Bound: one agent.
--
-- @include attachments/lib/uploads.lua
-- @include journal/lib/base.lua

check_quota(args.size, args.quota)
