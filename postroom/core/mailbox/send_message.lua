-- Sends a message that starts a conversation. Text: subject, NUL, body.
-- Arguments: message (its id, and what the sender wrote less the text); optional to, wake, retry_key and
-- fingerprint; and the settings sends_per_minute, invite_only, loop_limit and has_database.
-- Result: seq, at, id, recipients, presence; connected, if any recipient is; stages, if it is a duplicate.
-- Bound: one delivery for each recipient. A broadcast looks at each agent of its project, and a group at each member.
--
-- @include journal/lib/base.lua
-- @include journal/lib/commit.lua
-- @include mailbox/lib/addresses.lua
-- @include mailbox/lib/sending.lua

return earlier_send(args.message) or accepted(commit_send(args.message, commit_first, 0, stored_names(args.to)))
