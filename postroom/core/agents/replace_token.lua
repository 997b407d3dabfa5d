-- Replaces an agent's token. Arguments: name, new_token.
-- Result: the agent, with the grants and webhooks that the old token could have set up.
-- Bound: one event, three sets of names, and the agent's 20 webhooks.
--
-- @include agents/lib/names.lua
-- @include agents/lib/render.lua
-- @include journal/lib/base.lua
-- @include journal/lib/commit.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/spare_room.lua
-- @include journal/lib/tables.lua

local agent = describe_agent(known_agent(args.name))
check_spare_room(0, 'token:' .. args.name)
commit({ type = 'token_replaced', agent = { name = args.name, token = args.new_token } })
agent.grants, agent.webhooks = grants_of(args.name), {}
for i, id in ipairs(members(key('webhooks', args.name))) do
  agent.webhooks[i] = { id = id, url = cjson.decode(call('HGET', key('webhook', id), 'route')).url }
end
return agent
