-- Whether the index should be searched for the mail that found its lines full. A search that goes through all of the index
-- closes the gap `vectors`. Arguments: worker; at, which is `start`, `middle` or `end` of that worker's search.
-- Result: true while there is such a gap, and room in the backfill's line.
-- Bound: constant.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include pipeline/lib/gaps.lua
-- @include pipeline/lib/lines.lua

if args.at == 'end' then close_gap('vectors', args.worker) end
local wanted = gap_of('vectors') ~= nil and call('ZCARD', key('line', 'backfill')) < LONG_LINE / 2
if wanted and args.at == 'start' then take_on_gap('vectors', args.worker) end
return wanted
