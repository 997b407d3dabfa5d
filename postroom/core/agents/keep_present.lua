-- Keeps an agent with an open stream present, without counting any mail as seen.
-- Bound: one agent.
--
-- @include agents/lib/caller.lua
-- @include agents/lib/presence.lua

present_only(caller)
