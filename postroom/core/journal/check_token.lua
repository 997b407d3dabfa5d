-- Checks a token. Result: its agent.

local me = authenticate()
-- This is no call of the session: a client checks its token before it attaches, and has seen no mail by it.
caller = nil
return describe_agent(me)
