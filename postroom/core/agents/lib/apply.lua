-- Applies an event's `agent` and `grant` parts. See journal/lib/commit.lua.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua

local function apply_agent(agent, event)
  local name = key('agent', agent.name)
  if agent.kind then
    call('SADD', key('agents'), agent.name)
    call('SADD', key('owed', 'agents'), agent.name)
    call('HSET', name, 'kind', agent.kind, 'overseer', agent.overseer and 1 or 0, 'created_at', event.at)
  end
  if agent.token then
    call('HDEL', key('tokens'), call('HGET', name, 'token') or '')
    call('HSET', key('tokens'), agent.token, agent.name)
    call('HSET', name, 'token', agent.token)
  end
  call('HSET', name, 'epoch', event.seq)
  if agent.disabled ~= nil then call('HSET', name, 'disabled', agent.disabled and 1 or 0) end
end

local function apply_grant(grant, event)
  local command = grant.held and 'SADD' or 'SREM'
  call(command, key('grant', grant.scope, event.by), grant.agent)
  if grant.scope == 'read_inbox' then call(command, key('readable', grant.agent), event.by) end
end
