#!lua
-- Publish a version in one step: its changed concepts, their places, its bursts, and the feed's entry.
--
-- KEYS     lease, graph, places, changes, entropy, high_water, recognition, bursts, absent
-- ARGV[1]  msgpack of a Publication (see published.py)
-- ARGV[2]  the recognition model, or "" if it has not changed
-- Returns 1, or 0 with nothing written if another has the lease or the predecessor is not the last.
local lease, graph, places, changes, entropy, high_water, recognition, bursts = unpack(KEYS)
local new = cmsgpack.unpack(ARGV[1])
local call = redis.call

local current = call('HGET', graph, '#version')
local last = current and cjson.decode(current).id or ''
if last == new.id then return 1 end -- the first reply was lost
if (call('GET', lease) or new.token) ~= new.token or last ~= new.predecessor then return 0 end

for partition, offset in pairs(new.offsets) do call('ZADD', high_water, 'GT', offset, partition) end

for field, json in pairs(new.fields) do
  if json then call('HSET', graph, field, json) else call('HDEL', graph, field) end
  if not json then call('HDEL', entropy, field) end
end

for field, json in pairs(new.bursts) do
  if json then call('HSET', bursts, field, json) else call('HDEL', bursts, field) end
end

if ARGV[2] ~= '' then call('HSET', recognition, 'id', new.id, 'model', ARGV[2]) end

if not new.old_places then call('DEL', places) end
for _, member in ipairs(new.old_places or {}) do call('ZREM', places, member) end
for member, at in pairs(new.places) do call('GEOADD', places, at[2], at[1], member) end

if not current then call('DEL', changes) end -- the numbers begin again
call('XADD', changes, 'MAXLEN', new.feed_length, string.format('%d-0', new.number),
  'id', new.id, 'predecessor', new.predecessor, 'changes', new.changes,
  'bursts', new.burst_changes)
return 1
