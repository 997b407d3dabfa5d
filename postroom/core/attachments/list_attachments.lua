-- The attachments that a message shows: its own, and those that it forwards. Arguments: id.
-- Result: id, name, size and sha256 of each.
-- Bound: the listings of one chain of forwards.
--
-- @include agents/lib/caller.lua
-- @include journal/lib/base.lua
-- @include mailbox/lib/access.lua
-- @include mailbox/lib/forwards.lua
-- @include mailbox/lib/messages.lua

local shown = {}
for _, seq in ipairs(shown_by(readable_seq(scope_of(caller), args.id))) do
  for _, attachment in ipairs(cjson.decode(listing_of(seq, message_fields(seq, 'listing')) or '[]')) do
    shown[#shown + 1] = attachment
  end
end
return shown
