-- Reads the messages that a view found, leaving out those that the caller may not read now.
-- Arguments: wanted, a list of { seq }, or of { seq, offset, bytes } for that part of the body in place of its start.
-- A forward then gives all of its body, since the part may lie in what it forwards.
-- Result: taken (how many of the list), and found, what render_message gives for each.
-- Bound: one portion, so 200 messages or 512 KiB, and one message more. Each of the caller's grants counts as 50 bytes
-- for each message.
--
-- @include agents/lib/caller.lua
-- @include cold/lib/loans.lua
-- @include journal/lib/base.lua
-- @include journal/lib/portions.lua
-- @include mailbox/lib/access.lua
-- @include mailbox/lib/messages.lua
-- @include mailbox/lib/render.lua

-- Subject, NUL, and these bytes of the body. `text` is what text_of gave. The cut may split a character.
local function excerpt_of(seq, text, offset, bytes)
  local subject = text:match('^%Z*') .. '\0'
  return subject .. text_part(seq, #subject + offset, bytes)
end

local scope, messages, seqs = scope_of(caller), {}, {}
for i, wanted in ipairs(args.wanted) do seqs[i] = wanted[1] end
expect(seqs, args.wanted[1] and args.wanted[1][2] and WHOLE or PREVIEW)
local taken = read_portion(args.wanted, function(wanted)
  local seq, offset, bytes = unpack(wanted)
  local checking = 50 * #scope.inboxes
  if not may_read(scope, seq) then return checking end
  local forwarded, before = offset and message_fields(seq, 'forwards_size'), work
  local shown = render_message(seq, scope, { full = forwarded, audience = offset })
  if offset and shown.text and not forwarded then shown.text = excerpt_of(seq, shown.text, offset, bytes) end
  messages[#messages + 1] = shown
  local lent = offset and lacking(seq) and text_size(seq) or 0
  return checking + lent + (work - before) * BYTES_PER_WORK / 8 + #(shown.event or '') + #(shown.text or '') + (forwarded or 0)
end)
return { taken = taken, found = messages }
