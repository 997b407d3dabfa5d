-- Checks an agent's token, as every script does first. Result: the agent's name.
-- Bound: one agent.
--
-- @include agents/lib/caller.lua

-- A client checks its token before it attaches, and has seen no mail by doing so.
caller.counts_as_seen = false
return caller.name
