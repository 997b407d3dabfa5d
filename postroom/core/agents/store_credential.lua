-- Stores a console credential. Arguments: kind (link or cookie), hash, name (its agent), seconds (its life);
-- operator_hash, if it carries the operator's rights.
-- Bound: one key.
--
-- @include agents/lib/names.lua
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/spare_room.lua

local held = { name = args.name, epoch = known_agent(args.name).epoch, operator_hash = args.operator_hash }
check_spare_room(0, 'console:' .. args.name)
call('SET', key(args.kind, args.hash), cjson.encode(held), 'EX', args.seconds)
