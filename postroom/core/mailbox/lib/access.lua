-- Who calls, and the one rule for what they may read.

local ACTIVE_MS = 60000
local NO_SUCH_MESSAGE = 'No message that you may read has this id. Check the id against your inbox.'
local caller

local function load_agent(name)
  local agent = hash(key('agent', name))
  if not agent.kind then return nil end
  agent.name, agent.overseer, agent.disabled = name, agent.overseer == '1', agent.disabled == '1'
  return agent
end

local function refuse_unknown(name, status)
  refuse(status, 'unknown_agent', 'No agent is named ' .. name .. '.', { unknown = name, roster = members(key('agents')) })
end

local function known_agent(name, status)
  return load_agent(name) or refuse_unknown(name, status or 404)
end

-- The agent whose token made this call.
local function authenticate()
  if args.operator then
    refuse(403, 'agent_required',
      'The operator has no mailbox. Use the token of an agent: `postroom agent add NAME` makes one.')
  end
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
  return caller
end

-- The agent that a filter names, if it names one.
local function resolve(name)
  if name == '@me' then return caller.name end
  return name and name ~= SYSTEM and known_agent(name, 422).name or name
end

-- When an agent last called, and the seq of its last mail by then.
local function last_seen(name)
  local at, seq = (call('HGET', key('seen'), name) or ''):match('(%d+):(%d+)')
  return tonumber(at), tonumber(seq) or 0
end

local function presence(name)
  local at = last_seen(name)
  return at and now - at < ACTIVE_MS and 'active' or 'away'
end

-- Every write costs an fsync, so a call is noted only if mail has come or the last note is getting old.
local function note_call(agent)
  local at, seq = last_seen(agent.name)
  local last_mail = tonumber(agent.last_mail) or 0
  if not at or now - at > 5000 or last_mail > seq then call('HSET', key('seen'), agent.name, now .. ':' .. last_mail) end
end

local function scope_of(agent)
  return {
    agent = agent.name,
    inboxes = append({ agent.name }, members(key('readable', agent.name))),
    everything = agent.overseer,
  }
end

local function may_read(scope, seq)
  local sender = call('HGET', key('message', seq), 'from')
  if not sender then return false end
  if scope.everything or sender == scope.agent then return true end
  for _, owner in ipairs(scope.inboxes) do
    if call('HEXISTS', key('message', seq), '@' .. owner) == 1 then return true end
  end
  return false
end

-- The ranges that hold exactly the mail that may_read allows.
local function readable_ranges(scope)
  if scope.everything then return { { key = key('messages') } } end
  local ranges = { { key = key('outbox', scope.agent) } }
  for _, owner in ipairs(scope.inboxes) do append(ranges, inbox(owner, {})) end
  return ranges
end

local function readable_seq(scope, id)
  local seq = seq_of(id)
  if seq and may_read(scope, seq) then return seq end
  refuse(404, 'not_found', NO_SUCH_MESSAGE)
end

local function holds(agent, scope, owner)
  return has(key('grant', scope, owner), agent)
end

local function grants_of(owner)
  local grants = {}
  for _, scope in ipairs({ 'read_inbox', 'reply', 'block' }) do grants[scope] = members(key('grant', scope, owner)) end
  return grants
end
