-- A send's `unread_in_thread`, with old mail. Arguments: thread, sent (that message's seq).
-- Bound: the newest 500 of each of the caller's buckets of unread mail.
--
-- @include agents/lib/caller.lua
-- @include journal/lib/base.lua
-- @include mailbox/lib/threads.lua

return (unread_in_thread(caller.name, args.thread, args.sent, true))
