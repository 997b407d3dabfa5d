-- Frees a reservation, for its holder, an overseer or the operator. Arguments: seq. Result: the reservation as it was.
-- Bound: a STEP of notices. Its deadline sends the rest.
--
-- @include agents/lib/caller.lua
-- @include journal/lib/base.lua
-- @include reservations/lib/freeing.lua
-- @include reservations/lib/reading.lua

local one, by = load_reservation(args.seq), caller and caller.name or 'operator'
if not (one and one.expires_at) or one.expired then
  refuse(404, 'not_found', 'No reservation has this id. It may have ended already.')
end
local shown = describe_reservation(one, { whole = true })
if shown.mine then
  free_reservation(one.seq, 'released', by)
elseif caller and not caller.overseer then
  refuse(403, 'not_holder', 'Only ' .. one.holder .. ', an overseer or the operator can release this. Ask one of them.')
else
  commit_telling_holder({ type = 'freed', by = by, reservation = { ends = one.seq, why = 'released' } }, one.seq, {
    state = 'released', subject = 'Your reservation was released',
    text = by .. ' released RESERVATION:' .. one.seq .. ', so others may now edit these paths.',
  })
  unblock_refusals(one.seq)
end
return shown
