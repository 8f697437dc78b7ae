#!lua
--include counters.lua
-- The only way a shard changes: photos, counters, cuts, offsets and the log, all or nothing.
-- Redis cannot roll back, so every check comes before the first write.
--
-- KEYS      the seventeen named below, then every other key that the plan leads to
-- ARGV[1]   msgpack of a Plan (see plan.py)
-- ARGV[2..4] a Change (see changes.py): its header, the entries of the plan's `tags`, and the rows
--           of its `pages`
-- ARGV[5..] the values of the fields in each user's `put`, in order
--
-- Returns {"done", what is due for folding...} or, with nothing written, one of
--   {"held"}  {"gap", partition}  {"moved"}  {"cuts", the shard's cuts}  {"stale", user...}
--   {"horizon", the shard's}  {"kinds", each kind of attachment...}
local meta, offsets, hold, log, followers, users, erasing, images_due, images_later, attachments,
  facts, ingested, entries, folded, page_room, unfolded, unpacked = unpack(KEYS, 1, 17)
local plan = cmsgpack.unpack(ARGV[1])

local holder = call('GET', hold)
if holder and holder ~= plan.holder then return {'held'} end

local reached = {}
for partition, span in pairs(plan.spans) do
  reached[partition] = tonumber(call('HGET', offsets, partition))
  if not reached[partition] or reached[partition] < span[1] then return {'gap', partition} end
end

local head = call('HGET', meta, 'head') or ''
if plan.expected_head and plan.expected_head ~= head then return {'moved'} end

local cuts = call('HGET', meta, 'cuts') or plan.empty_cuts
if plan.expected_cuts and plan.expected_cuts ~= cuts then return {'cuts', cuts} end

local horizon = call('HGET', meta, 'horizon') or ''
if plan.expected_horizon and plan.expected_horizon ~= horizon then return {'horizon', horizon} end

local stale = {'stale'}
for user, revision in pairs(plan.revisions) do
  if (call('HGET', plan.user_prefix .. user, 'revision') or '') ~= revision then
    stale[#stale + 1] = user
  end
end
for _, record in ipairs(plan.records) do
  local found = call('HGET', plan.user_prefix .. record[1], record[2])
  if not found or redis.sha1hex(found) ~= record[3] then stale[#stale + 1] = record[1] end
end
if #stale > 1 then return stale end

if #plan.detach > 0 then
  local kinds = call('HKEYS', attachments)
  table.sort(kinds)
  if table.concat(kinds, ' ') ~= table.concat(plan.attachment_kinds, ' ') then
    return {'kinds', unpack(kinds)}
  end
end

if plan.advance then
  for partition, span in pairs(plan.spans) do
    if span[2] > reached[partition] then
      call('HSET', offsets, partition, string.format('%d', span[2]))
    end
  end
end
if plan.new_horizon then call('HSET', meta, 'horizon', plan.new_horizon) end
for _, user in ipairs(plan.swept) do call('SREM', erasing, user) end

local value = 5
for _, edit in ipairs(plan.edits) do
  local user = edit.user
  local key = plan.user_prefix .. user
  local put = edit.revision and {'revision', edit.revision} or {}
  for _, field in ipairs(edit.put) do
    local at = #put
    put[at + 1], put[at + 2] = field, ARGV[value]
    value = value + 1
  end
  in_parts('HSET', key, put)
  in_parts('HDEL', key, edit.drop)
  if #edit.drop > 0 and call('HLEN', key) == 1 then -- only its revision is left
    call('DEL', key)
    call('ZREM', users, user)
  elseif edit.is_new then
    call('ZADD', users, 0, user)
  end
  if edit.erasing then call('SADD', erasing, user) end
  if edit.unpacked_at then call('ZADD', unpacked, 'NX', edit.unpacked_at, user) end
end
if not plan.token then return {'done'} end

for _, fact in ipairs(plan.facts) do call('ZADD', facts, 'NX', 0, fact) end
add(ingested, plan.ingested)
for member, due in pairs(plan.queue) do
  if due == true then call('ZADD', images_due, 0, member) else call('ZREM', images_due, member) end
  if type(due) == 'string' then
    call('ZADD', images_later, due, member)
  else
    call('ZREM', images_later, member)
  end
end
add(meta, plan.queued)
for _, kind in ipairs(plan.attachment_kinds) do
  for _, removed in ipairs(in_parts('HDEL', plan.attached_prefix .. kind, plan.detach)) do
    if removed > 0 then call('HSET', attachments, kind, plan.token) end
  end
end

for field, text in pairs(plan.notes) do call('HSET', meta, field, text) end
add(meta, {photos = plan.photos})
if plan.new_cuts then call('HSET', meta, 'cuts', plan.new_cuts) end
local sequence = call('HINCRBY', meta, 'sequence', 1)
call('HSET', meta, 'head', plan.token)
if plan.erases then call('HSET', meta, 'erased', sequence) end

in_parts('HDEL', entries, plan.wiped_tags)
in_parts('HDEL', folded, plan.wiped_tags)
for _, page in ipairs(plan.wiped_pages) do call('DEL', plan.page_prefix .. page) end
local reply = {'done'}
append_entries(entries, plan, ARGV[3], reply)
push_chunks(page_room, plan, ARGV[4], reply)
for _, name in ipairs(plan.unfolded) do
  call('ZADD', unfolded, 'NX', sequence, name)
  if name:sub(1, 1) ~= ' ' then reply[#reply + 1] = name end -- a page may be large, and can wait
end

if plan.is_repair then return reply end
if not plan.new_cuts then call('HINCRBY', meta, 'writes', 1) end
if call('HLEN', log) >= 4 * plan.log_length then
  local now, is_followed = tonumber(call('TIME')[1]), false
  for _, follower in ipairs(call('HVALS', followers)) do
    is_followed = is_followed or tonumber(follower:match('%d+$')) >= now
  end
  if not is_followed then call('DEL', followers, log) end
end
if call('EXISTS', followers) == 1 then
  call('HSET', log, sequence, head .. ' ' .. plan.token,
    sequence .. 'h', ARGV[2], sequence .. 'e', ARGV[3], sequence .. 'p', ARGV[4])
end
return reply
