#!lua
-- Claim images from a shard's queue, or renew claims. lanes.py describes the members.
--
-- KEYS     images-due, images-later, ingesting, absent
-- ARGV[1]  msgpack of a request (see image_queue.py)
-- Returns 1 if any member was passed over for want of room and else 0, then the members claimed.
local call = redis.call
local due, later, ingesting = unpack(KEYS)
local request = cmsgpack.unpack(ARGV[1])
local room = request.room
local now = tonumber(call('TIME')[1])
local claim_ends = now + request.seconds

if request.hold then
  for _, member in ipairs(request.hold) do call('ZADD', later, 'XX', claim_ends, member) end
  return {}
end

for _, member in ipairs(call('ZRANGE', later, '-inf', now, 'BYSCORE', 'LIMIT', 0, 1000)) do
  call('ZADD', due, 0, member)
  call('ZREM', later, member)
end

local lanes, reply = {}, {0}
for _, lane in ipairs(room.lanes) do lanes[lane] = true end
if not request.for_ingest and call('EXISTS', ingesting) == 1 then lanes.file = nil end

local function first(from, before)
  return call('ZRANGE', due, from, before, 'BYLEX', 'LIMIT', 0, 1)[1]
end

-- A space ends each part of a member, and "!" follows it. So NAME! sorts after all of NAME's.
local function past(name) return '(' .. name .. '!' end

local function has_room(held, name, limit)
  if (held[name] or 0) < limit then return true end
  reply[1] = 1
  return false
end

local sources = {}
local function find_sources(from, before)
  while #sources < request.most do
    local member = first(from, before)
    if not member then return end
    local source, lane = member:match('^((%S+) [^ ]*) ')
    local is_open = lanes[lane] and not room.skipped[source]
    if is_open and has_room(room.held_by_source, source, room.a_source) then
      sources[#sources + 1] = source
    end
    from = past(lanes[lane] and source or lane)
  end
end
find_sources(past(request.last_source), '+')
find_sources('-', past(request.last_source))

local function find_user(source, from, before)
  while true do
    local member = first(from, before)
    if not member then return end
    local user = member:match('^%x+', #source + 2)
    if has_room(room.held_by_user, user, room.a_user) then return member, user end
    from = past(source .. ' ' .. user)
  end
end

local function take_turn(source)
  if not has_room(room.held_by_source, source, room.a_source) then return false end
  local last = past(source .. ' ' .. (request.last_users[source] or ''))
  local member, user = find_user(source, last, past(source))
  if not member then member, user = find_user(source, '(' .. source .. ' ', last) end
  if not member then return false end
  call('ZADD', later, claim_ends, member)
  call('ZREM', due, member)
  request.last_users[source] = user
  room.held_by_source[source] = (room.held_by_source[source] or 0) + 1
  room.held_by_user[user] = (room.held_by_user[user] or 0) + 1
  reply[#reply + 1] = member
  return true
end

while #sources > 0 do
  local next_round = {}
  for _, source in ipairs(sources) do
    if #reply > request.most then return reply end
    if take_turn(source) then next_round[#next_round + 1] = source end
  end
  sources = next_round
end
return reply
