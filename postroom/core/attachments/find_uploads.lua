-- Which of these uploads the journal keeps. Arguments: ids; erasing, to count those too that await erasing.
-- Result: the ids of those.
-- Bound: the ids given, which are 1,000 at most.
--
-- @include attachments/lib/uploads.lua
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/tables.lua

local kept = {}
for _, id in ipairs(args.ids) do kept[#kept + 1] = (upload_seq(id) or args.erasing and has(key('erasing'), id)) and id or nil end
return kept
