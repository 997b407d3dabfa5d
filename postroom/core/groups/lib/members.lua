-- A group's members are those who hold read_inbox on it.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/tables.lua

local function describe_group(group)
  local names = members(key('grant', 'read_inbox', group))
  work = work + 1 + #names / 16
  return { address = group, members = names }
end
