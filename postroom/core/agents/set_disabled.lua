-- Disables or enables an agent, and abandons the next 200 tasks of a disabled one.
-- Arguments: name, disabled; after, which is 0 in the first step and then the step before's `last`.
-- Result: agent, and last (a seq) if there may be more tasks.
--
-- @include agents/lib/agents.lua
-- @include agents/lib/names.lua
-- @include agents/lib/render.lua
-- @include journal/lib/base.lua
-- @include journal/lib/commit.lua
-- @include mailbox/lib/marks.lua

local name = args.name
if known_agent(name).disabled ~= args.disabled and args.after == 0 then
  commit({ type = args.disabled and 'disabled' or 'enabled', agent = { name = name, disabled = args.disabled } })
end
local agent = describe_agent(load_agent(name))
local step = agent.disabled and mark_step(name, { kind = 'task', test = undecided }, 'abandoned', { after = args.after })
return { agent = agent, last = step and step.last or nil }
