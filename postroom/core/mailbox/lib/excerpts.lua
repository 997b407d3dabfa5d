-- Reading a part of a message's body. See messages.lua.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua

-- These bytes of a message's text, counted from the start of its subject.
local function text_part(seq, offset, bytes)
  return call('GETRANGE', key('text', seq), offset, offset + bytes - 1)
end

-- Subject, NUL, and these bytes of the body. `text` is what text_of gave. The cut may split a character.
local function excerpt_of(seq, text, offset, bytes)
  local subject = text:match('^%Z*') .. '\0'
  return subject .. text_part(seq, #subject + offset, bytes)
end
