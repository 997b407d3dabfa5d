-- Keeps an agent with an open stream present, without counting any mail as seen.

local me = authenticate()
local _, seen_seq = last_seen(me.name)
me.last_mail = seen_seq
