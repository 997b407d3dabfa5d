-- The agent that made this call.
--
-- @include agents/lib/agents.lua
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua

-- Set before the script's own lines run. It stays nil for the operator and for Postroom's own processes.
local caller

-- Sets `caller` from the request's token, or refuses the call.
local function authenticate()
  local name = call('HGET', key('tokens'), args.token)
  if not name then
    refuse(401, 'invalid_token', 'This token is unknown, or was replaced. Ask the operator for a new one.')
  end
  caller = load_agent(name)
  if caller.disabled then
    refuse(401, 'agent_disabled', name .. ' is disabled. The operator can run `postroom agent enable ' .. name .. '`.')
  end
  if args.session and args.session ~= caller.session then
    refuse(409, 'session_replaced', 'A newer session of ' .. name ..
      ' has replaced this one. Use another name, or attach again without the Postroom-Session header to take it back.')
  end
  -- While this is true, the call shows the agent as active, and the mail that it has so far will be old to its next
  -- session. A script may turn it off. It is off for an onlooker: a person who views the mailbox in the console.
  caller.counts_as_seen = not args.onlooker
end
