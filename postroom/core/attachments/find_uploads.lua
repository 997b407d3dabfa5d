-- Which of these uploads the journal keeps. Arguments: ids. Result: the ids of those.
-- Bound: the ids given, which are 1,000 at most.
--
-- @include attachments/lib/uploads.lua
-- @include journal/lib/base.lua

local kept = {}
for _, id in ipairs(args.ids) do kept[#kept + 1] = upload_seq(id) and id or nil end
return kept
