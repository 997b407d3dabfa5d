-- Lists a project's groups, oldest first. Arguments: after, limit; optional project, or `*` for all.
-- Result: groups, total, and next (a seq) if there are more.
-- Bound: a page, which ends early at a STEP of work.
--
-- @include agents/lib/names.lua
-- @include groups/lib/members.lua
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua

local listed = key('groups', listed_project(args.project))
local found = call('ZRANGEBYSCORE', listed, args.after + 1, '+inf', 'WITHSCORES', 'LIMIT', 0, args.limit + 1)
local result = { groups = {}, total = call('ZCARD', listed) }
for i = 1, #found, 2 do
  if #result.groups == args.limit or work >= STEP then
    result.next = tonumber(found[i - 1])
    break
  end
  result.groups[#result.groups + 1] = describe_group(found[i])
end
return result
