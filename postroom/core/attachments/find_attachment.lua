-- Finds an attachment that a message shows: its own, or one that it forwards. Arguments: id, attachment.
-- Result: id, name, size, sha256.
-- Bound: the listings of one chain of forwards.
--
-- @include agents/lib/caller.lua
-- @include journal/lib/base.lua
-- @include mailbox/lib/access.lua
-- @include mailbox/lib/forwards.lua
-- @include mailbox/lib/messages.lua

for _, seq in ipairs(shown_by(readable_seq(scope_of(caller), args.id))) do
  for _, attachment in ipairs(cjson.decode(listing_of(seq, message_fields(seq, 'listing')) or '[]')) do
    if attachment.id == args.attachment then return attachment end
  end
end
refuse(404, 'not_found', 'This message has no such attachment. Its `attachments` give their ids.')
