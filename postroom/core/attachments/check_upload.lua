-- Checks that the caller may upload this much, before its bytes are taken. Arguments: size, quota. Result: owner, used.
-- Bound: one agent.
--
-- @include agents/lib/caller.lua
-- @include attachments/lib/uploads.lua
-- @include journal/lib/base.lua

return { owner = caller.name, used = check_quota(args.size, args.quota) }
