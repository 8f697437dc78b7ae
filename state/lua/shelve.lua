#!lua
-- Keep something of a photo, unless it has changed since it was read. write.lua removes it again.
--
-- KEYS  the user's hash, the shelf, meta
-- ARGV  the photo's field, its record as it was read, its field on the shelf, the value, a token
if redis.call('HGET', KEYS[1], ARGV[1]) ~= ARGV[2] then return 0 end
redis.call('HSET', KEYS[2], ARGV[3], ARGV[4])
redis.call('HSET', KEYS[3], 'shelves', ARGV[5])
return 1
