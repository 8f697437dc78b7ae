#!lua
-- Publish a version: its changed concepts and its description, in one step.
--
-- KEYS     lease, version, concepts
-- ARGV     the refresher's lease token; the id of the version that this one differs from;
--          the new version as JSON; msgpack map of tag to concept JSON, or to false if retired
-- Returns 1, or 0 with nothing written if the lease or the predecessor is not the caller's.
local lease, version, concepts = unpack(KEYS)
local token, predecessor, description, changes = unpack(ARGV)

if redis.call('GET', lease) ~= token then return 0 end
local current = redis.call('GET', version)
if (current and cjson.decode(current).id or '') ~= predecessor then return 0 end

for tag, concept in pairs(cmsgpack.unpack(changes)) do
  if concept then redis.call('HSET', concepts, tag, concept) else redis.call('HDEL', concepts, tag) end
end
redis.call('SET', version, description)
return 1
