-- Sends a reply, or a message that names its thread. It is apart from send_message.lua, so that other sends do not pay for it.
-- Arguments: the same, and has_subject.
-- Result: the same, with thread and unread_in_thread; and may_have_old_unread, if that leaves out old mail.
-- Bound: as a send, with a second delivery for each recipient for the notice of damping.
--
-- @include journal/lib/base.lua
-- @include journal/lib/commit.lua
-- @include mailbox/lib/addresses.lua
-- @include mailbox/lib/replying.lua
-- @include mailbox/lib/sending.lua

return with_unread(earlier_send(args.message) or accepted(commit_reply(args.message, commit_mail, 0, stored_names(args.to))))
