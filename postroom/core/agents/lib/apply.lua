-- Applies an event's `agent` and `grant` parts. See journal/lib/commit.lua.
--
-- @include agents/lib/names.lua
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua

local function apply_agent(agent, event)
  local name = key('agent', agent.name)
  if agent.kind then
    call('SADD', key('agents'), agent.name)
    call('SADD', key('owed', 'agents'), agent.name)
    local bare, project = agent.name:match('^(.+)@(.+)$')
    call('SADD', key('roster', project or 'default'), bare or agent.name)
    if project then call('HSET', name, 'project', project) end
    if agent.kind == 'human' and not project then call('SADD', key('humans'), agent.name) end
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

-- The grant is over the mail of whoever made the event, or over a `group`'s, which makes the agent a member.
local function apply_grant(grant, event)
  local command, group = grant.held and 'SADD' or 'SREM', grant.group
  call(command, key('grant', grant.scope, group or event.by), grant.agent)
  if grant.scope == 'read_inbox' then call(command, key('readable', grant.agent), group or event.by) end
  if not group then return end
  call(command, key('joined', grant.agent), group)
  call('ZADD', key('groups'), 'NX', event.seq, group)
  call('ZADD', key('groups', project_of(group)), 'NX', event.seq, group)
end
