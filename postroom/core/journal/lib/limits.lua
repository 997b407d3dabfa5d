-- The limits that only the journal can check. model/limits.py checks the others, in the same words.
--
-- @include journal/lib/base.lua

-- Refuses if `size` is over the setting `limit`, whose value is in `limits`.
local function check_limit(limits, limit, size, what, advice)
  local allowed = limits[limit]
  if size <= allowed then return end
  refuse(422, 'limit_exceeded', what .. ' would be ' .. size .. ', over the limit of ' .. allowed .. ' (POSTROOM_' .. limit:upper() ..
    '). ' .. advice, { limit = limit, allowed = allowed })
end
