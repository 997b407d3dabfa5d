-- Who gets mail from `sender`, at the addresses that it names.
--
-- @include agents/lib/agents.lua
-- @include agents/lib/grants.lua
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/tables.lua

local function check_direct(sender, name, invite_only)
  local kind, disabled = unpack(call('HMGET', key('agent', name), 'kind', 'disabled'))
  if not kind then refuse_unknown(name, 422) end
  if disabled == '1' then
    refuse(409, 'recipient_disabled', name .. ' is disabled and gets no new mail. Choose another recipient.')
  end
  if holds(sender, 'block', name) then
    refuse(403, 'blocked', name .. ' blocks your mail. Leave it out of the recipients.')
  end
  if invite_only and name ~= sender and not holds(sender, 'reply', name)
    and call('EXISTS', key('pair', sender, name, 0), key('pair', sender, name, 1)) == 0 then
    refuse(403, 'not_invited', name .. ' must first write to you, or grant you `reply` (POSTROOM_REPLY_POLICY=invite).')
  end
end

local function broadcast_audience(sender, named)
  local recipients = {}
  for _, name in ipairs(members(key('agents'))) do
    local agent = load_agent(name)
    local reached = agent.kind == 'agent' and not agent.disabled and name ~= sender
    if named[name] or (reached and not holds(sender, 'block', name)) then recipients[#recipients + 1] = name end
  end
  return recipients
end

-- Checks the addresses. Gives each once, with `me` for @me, and the recipients too if one of them is `*`.
local function addressees(sender, me, given, invite_only)
  local to, named = {}, {}
  for _, name in ipairs(given) do
    if name == '@me' then name = me end
    if name == SYSTEM then
      refuse(422, 'no_recipients', SYSTEM .. ' only sends notices, and takes no mail. Name an agent in `to`.')
    end
    if not named[name] then
      if name ~= '*' then check_direct(sender, name, invite_only) end
      named[name], to[#to + 1] = true, name
    end
  end
  local recipients = named['*'] and broadcast_audience(sender, named) or nil
  if #(recipients or to) == 0 then
    refuse(422, 'no_recipients', 'Nobody would receive this message. Name a registered agent in `to`.')
  end
  return to, recipients
end
