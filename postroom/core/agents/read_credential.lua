-- Keeps, reads or drops a console credential: a one-time link, or a cookie. Arguments: kind, hash, and either
-- name and seconds (with operator_hash, if it carries the operator's rights), or drop.
-- Result, of a read: the agent, its token's hash, and that operator_hash. Nothing, if it is no longer good.

local name = key(args.kind, args.hash)
if args.name then
  local held = { name = args.name, epoch = known_agent(args.name).epoch, operator_hash = args.operator_hash }
  call('SET', name, cjson.encode(held), 'EX', args.seconds)
  return nil
end

local stored = call(args.drop and 'GETDEL' or 'GET', name)
local held = stored and cjson.decode(stored)
local agent = held and load_agent(held.name)
if not agent or agent.disabled or agent.epoch ~= held.epoch then return nil end
return { agent = describe_agent(agent), token = agent.token, operator_hash = held.operator_hash }
