-- Reading a part of a message's body. See messages.lua.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua

-- Subject, NUL, and these bytes of the body. `text` is what text_of gave. The cut may split a character.
local function excerpt_of(seq, text, offset, bytes)
  local subject = text:match('^%Z*') .. '\0'
  return subject .. call('GETRANGE', key('text', seq), #subject + offset, #subject + offset + bytes - 1)
end
