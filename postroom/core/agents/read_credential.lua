-- Reads a console credential. Arguments: kind (link or cookie), hash; drop, to use it up.
-- Result: agent, token (its hash) and operator_hash; or nothing, if it has expired or its agent has since changed.
-- Bound: one agent.
--
-- @include agents/lib/agents.lua
-- @include agents/lib/render.lua
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua

local stored = call(args.drop and 'GETDEL' or 'GET', key(args.kind, args.hash))
local held = stored and cjson.decode(stored)
local agent = held and load_agent(held.name)
if not agent or agent.disabled or agent.epoch ~= held.epoch then return nil end
return { agent = describe_agent(agent), token = agent.token, operator_hash = held.operator_hash }
