-- Who gets mail from `sender`, at the addresses that it names: agents, groups and broadcasts, all as they are stored.
--
-- @include agents/lib/grants.lua
-- @include agents/lib/names.lua
-- @include cold/lib/sets.lua
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua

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
    and call('EXISTS', key('pair', sender, name, 0), key('pair', sender, name, 1)) == 0
    and not (cold_part(key('pair', sender, name, 0)) or cold_part(key('pair', sender, name, 1))) then
    refuse(403, 'not_invited', name .. ' must first write to you, or grant you `reply` (POSTROOM_REPLY_POLICY=invite).')
  end
end

-- Who is behind these addresses now: { recipients, copied, groups }. Each agent is there once, and `to` wins over `cc`.
-- If `to` has a broadcast, `named` is those of the recipients that it also reaches otherwise.
-- A group or a broadcast passes over the sender, the disabled, and whoever blocks the sender.
local function audience(sender, to, cc)
  local found, seen, named = { recipients = {}, copied = {}, groups = {} }, {}, {}
  for _, addresses in ipairs({ to, cc }) do
    local list = addresses == to and found.recipients or found.copied
    for _, address in ipairs(addresses) do
      local broadcast, group = address:sub(1, 1) == '*', is_group(address)
      local names = broadcast and roster_of(project_of(address)) or group and call('SMEMBERS', key('grant', 'read_inbox', address))
      if group then found.groups[#found.groups + 1] = address end
      if broadcast and addresses == to then found.named = {} end
      for _, name in ipairs(names or { address }) do
        local reached = seen[name] or not names
        if not reached and name ~= sender then
          local kind, disabled = unpack(call('HMGET', key('agent', name), 'kind', 'disabled'))
          reached = (group or kind == 'agent') and disabled ~= '1' and not holds(sender, 'block', name)
        end
        if reached and not seen[name] then seen[name], list[#list + 1] = true, name end
        if reached and addresses == to and not broadcast then named[name] = true end
      end
    end
    table.sort(list)
  end
  for _, name in ipairs(found.named and found.recipients or {}) do found.named[#found.named + 1] = named[name] and name or nil end
  return found
end

-- Checks the addresses. Gives `to` and `cc` with each once, and their `audience` unless that is just `to`.
local function addressees(sender, given_to, given_cc, invite_only)
  local to, cc, seen, wide = {}, given_cc and {}, {}, given_cc
  for i = 1, given_cc and 2 or 1 do
    local list = i == 1 and to or cc
    for _, name in ipairs(i == 1 and given_to or given_cc) do
      if name == SYSTEM then
        refuse(422, 'no_recipients', SYSTEM .. ' only sends notices, and takes no mail. Name an agent in `to`.')
      elseif name:sub(1, 1) == '*' then
        wide = call('EXISTS', key('roster', project_of(name))) == 1
          or refuse(422, 'no_recipients', 'The project ' .. project_of(name) .. ' has no agents. Check its name.')
      elseif is_group(name) then
        wide = call('ZSCORE', key('groups'), name) or refuse_unknown(name, 422)
      elseif not seen[name] then
        check_direct(sender, name, invite_only)
      end
      if not seen[name] then seen[name], list[#list + 1] = true, name end
    end
  end
  local found = wide and audience(sender, to, cc) or nil
  local anyone = #(found and found.recipients or to) > 0
  -- A group counts even with no member, since one may join.
  for _, name in ipairs(anyone and {} or to) do anyone = anyone or is_group(name) end
  if not anyone then refuse(422, 'no_recipients', 'Nobody would receive this message. Name a registered agent in `to`.') end
  return to, cc and #cc > 0 and cc or nil, found
end

-- A request's addresses, as they are stored.
local function stored_names(given)
  for i, name in ipairs(given or {}) do given[i] = stored_name(name) end
  return given
end
