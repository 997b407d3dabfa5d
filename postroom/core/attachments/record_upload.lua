-- Records an upload whose bytes are on disk in the database. Arguments: id, size, sha256, quota, keep_ms, sends_per_minute.
-- Bound: one event.
--
-- @include agents/lib/caller.lua
-- @include attachments/lib/uploads.lua
-- @include journal/lib/base.lua
-- @include journal/lib/commit.lua
-- @include journal/lib/room.lua
-- @include mailbox/lib/rate.lua

if upload_seq(args.id) then return end
check_quota(args.size, args.quota)
check_rate(caller.name, 'uploads')
check_room(1024)
commit({
  type = 'uploaded', by = caller.name,
  upload = { id = args.id, size = args.size, sha256 = args.sha256, expires_at = now + args.keep_ms },
})
count_send(caller.name)
