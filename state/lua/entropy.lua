#!lua
-- Replace the published entropies, leaving out any tag that is no longer a concept.
--
-- KEYS     graph, entropy, absent
-- ARGV[1]  msgpack map from tag to entropy
redis.call('DEL', KEYS[2])
for tag, entropy in pairs(cmsgpack.unpack(ARGV[1])) do
  if redis.call('HEXISTS', KEYS[1], tag) == 1 then redis.call('HSET', KEYS[2], tag, entropy) end
end
