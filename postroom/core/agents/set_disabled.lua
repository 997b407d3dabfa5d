-- Disables or enables an agent, and abandons some of a disabled one's tasks. Arguments: name, disabled, after.
-- Result: agent, and last (a seq) if there may be more tasks.

local name = args.name
if known_agent(name).disabled ~= args.disabled and args.after == 0 then
  commit({ type = args.disabled and 'disabled' or 'enabled', agent = { name = name, disabled = args.disabled } })
end
local agent = describe_agent(load_agent(name))
local step = agent.disabled and mark_step(name, { kind = 'task', test = undecided }, 'abandoned', { after = args.after })
return { agent = agent, last = step and step.last or nil }
