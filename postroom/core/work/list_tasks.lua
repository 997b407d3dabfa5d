-- The board: the tasks that the caller may read, by what they wait for. Arguments: limit; optional since_ms, paused.
-- Result: counts, and lists, each as `render_some` gives it. Or only `paused`, to be called again with.
-- Bound: a STEP of work, and one task's deliveries more; then the prerequisites of a STEP of blocked tasks.
--
-- @include agents/lib/caller.lua
-- @include cold/lib/loans.lua
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/ranges.lua
-- @include mailbox/lib/access.lua
-- @include mailbox/lib/messages.lua
-- @include mailbox/lib/render.lua
-- @include work/lib/columns.lua
-- @include work/lib/dependencies.lua

local DAY_MS = 86400000
local scope, ended = scope_or_all(caller), { key = key('tasks', 'ended'), scored = true }
-- Where the scan stands. It goes to the producer and back, and never to the caller. A task that ends meanwhile is left
-- out of the ended ones, so that none is counted twice.
local board = args.paused or {
  counts = {}, lists = {}, open_after = 0, ended_before = head + 1,
  ended_after = ended_since(ended, (args.since_ms or began - DAY_MS) - 1),
}

local function put(column, seq)
  local list = board.lists[column] or {}
  board.lists[column], board.counts[column] = list, (board.counts[column] or 0) + 1
  if #list < args.limit then list[#list + 1] = seq end
end

-- Goes through an index. False if the step is over first.
local function sift(cursor, range, how)
  for seq, score in merged({ range }, how) do
    if may_read(scope, seq) then put(column_of(seq), seq) end
    board[cursor], work = score, work + 1
    if work >= STEP then return false end
  end
  return true
end

local sifted = sift('ended_before', ended, { newest_first = true, after = board.ended_after, before = board.ended_before, most = STEP })
  and sift('open_after', { key = key('tasks', 'open') }, { after = board.open_after })
if not sifted then return { paused = board } end

local listed, prerequisites, stop_at = {}, {}, work + STEP
for _, seqs in pairs(board.lists) do
  for _, seq in ipairs(seqs) do listed[seq] = true end
end
for _, blocked in ipairs(board.lists.blocked or {}) do
  for _, seq in ipairs(work < stop_at and needs_of(blocked) or {}) do
    local wanted = not listed[seq] and #prerequisites < args.limit and message_fields(seq, 'task') ~= 'completed'
    if wanted and may_read(scope, seq) then prerequisites[#prerequisites + 1] = seq end
    listed[seq], work = true, work + 1 / 2
  end
end
board.lists.prerequisites = prerequisites

local lists = {}
for column, seqs in pairs(board.lists) do lists[column] = render_some(seqs, scope, { outcome = column == 'failed' }) end
return { counts = board.counts, lists = lists }
