#!lua
--include counters.lua
-- The only way a shard changes: photos, counters, cuts, offsets and the log, all or nothing.
-- Redis cannot roll back, so every check comes before the first write.
--
-- KEYS      meta, offsets, hold, log, users, erasing, retries, examples, thumbnails
-- ARGV[1]   msgpack of a Plan (see plan.py)
-- ARGV[2]   the log entry, or "" for a change that the log's followers cannot replay
-- ARGV[3]   the entries of each of the plan's `tags`, end to end (see counters.py)
-- ARGV[4..] the values of the fields in each user's `put`, in order
--
-- Returns {"done"} or, with nothing written, one of
--   {"held"}  {"hole", partition}  {"moved"}  {"cuts", the shard's cuts}  {"stale", user...}
local meta, offsets, hold, log, users, erasing, retries, examples, thumbnails = unpack(KEYS)
local plan = cmsgpack.unpack(ARGV[1])

local holder = call('GET', hold)
if holder and holder ~= plan.holder then return {'held'} end

local reached = {}
for partition, span in pairs(plan.spans) do
  reached[partition] = tonumber(call('HGET', offsets, partition))
  if not reached[partition] or reached[partition] < span[1] then return {'hole', partition} end
end

local head = call('HGET', meta, 'head') or ''
if plan.expected_head and plan.expected_head ~= head then return {'moved'} end

local cuts = call('HGET', meta, 'cuts') or plan.empty_cuts
if plan.expected_cuts and plan.expected_cuts ~= cuts then return {'cuts', cuts} end

local stale = {'stale'}
for user, revision in pairs(plan.revisions) do
  if (call('HGET', plan.user_prefix .. user, 'revision') or '') ~= revision then
    stale[#stale + 1] = user
  end
end
if #stale > 1 then return stale end

if plan.advance then
  for partition, span in pairs(plan.spans) do
    if span[2] > reached[partition] then
      call('HSET', offsets, partition, string.format('%d', span[2]))
    end
  end
end
for _, user in ipairs(plan.swept) do call('SREM', erasing, user) end
if not plan.token then return {'done'} end

local value = 4
for _, edit in ipairs(plan.edits) do
  local user = edit.user
  local key = plan.user_prefix .. user
  local put = {'revision', plan.token}
  for i, field in ipairs(edit.put) do
    put[2 * i + 1], put[2 * i + 2] = field, ARGV[value]
    value = value + 1
  end
  in_parts('HSET', key, put)
  in_parts('HDEL', key, edit.drop)
  call('SADD', users, user)
  if edit.erasing then call('SADD', erasing, user) end
end
for member, due in pairs(plan.retries) do
  if due then call('ZADD', retries, due, member) else call('ZREM', retries, member) end
end
for _, member in ipairs(plan.unshelve) do
  if call('HDEL', examples, member) + call('HDEL', thumbnails, member) > 0 then
    call('HSET', meta, 'shelves', plan.token)
  end
end

for _, key in ipairs(plan.wipes) do call('DEL', key) end
add(meta, {photos = plan.photos})
local at = 1
for _, tag in ipairs(plan.tags) do
  append(plan.tag_prefix .. tag[1], ARGV[3]:sub(at, at + tag[2] - 1))
  at = at + tag[2]
end
for _, tag in ipairs(plan.folds) do fold(plan.tag_prefix .. tag, math.huge) end
for tag, deltas in pairs(plan.pairs) do add(plan.pairs_prefix .. tag, deltas) end
if plan.new_cuts then call('HSET', meta, 'cuts', plan.new_cuts) end

local sequence = call('HINCRBY', meta, 'sequence', 1)
call('HSET', meta, 'head', plan.token)
if ARGV[2] ~= '' then
  call('HINCRBY', meta, 'writes', 1)
  call('XADD', log, 'MAXLEN', '~', plan.log_length, string.format('%d-0', sequence),
    'after', head, 'token', plan.token, 'photos', ARGV[2])
end
return {'done'}
