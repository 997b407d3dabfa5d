-- Keeps an agent with an open stream present, without counting any mail as seen.
-- Bound: one agent.
--
-- @include agents/lib/caller.lua
-- @include agents/lib/presence.lua

-- The call is noted after this script, with the mail that the agent had seen before it.
local _, seen_seq = last_seen(caller.name)
caller.last_mail = seen_seq
