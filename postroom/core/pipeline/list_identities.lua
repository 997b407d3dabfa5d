-- Reads agents for the graph. Arguments: names; or cursor (at first '0'), for a step of a scan of the roster, with
-- owed to scan only those that the graph has not been given yet.
-- Result: agents, a list of { id, kind, owed }; and a scan's cursor, which is '0' again at its end.
-- Bound: about 1,000 agents. The caller gives no more names than that.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/tables.lua

local cursor, names, agents = '0', args.names, {}
if not names then
  cursor, names = unpack(call('SSCAN', args.owed and key('owed', 'agents') or key('agents'), args.cursor, 'COUNT', 1000))
end
for _, name in ipairs(names) do
  local kind = name == SYSTEM and 'system' or call('HGET', key('agent', name), 'kind')
  if kind then agents[#agents + 1] = { id = name, kind = kind, owed = has(key('owed', 'agents'), name) } end
end
return { agents = agents, cursor = cursor }
