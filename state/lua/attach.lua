#!lua
-- Attach a value to a photo, unless that has changed since it was read. write.lua removes it again.
--
-- KEYS  the user's hash, the attachments of this kind, the list of kinds
-- ARGV  the photo's field, its record as it was read, its member, the value, the kind, a token
if redis.call('HGET', KEYS[1], ARGV[1]) ~= ARGV[2] then return 0 end
redis.call('HSET', KEYS[2], ARGV[3], ARGV[4])
redis.call('HSET', KEYS[3], ARGV[5], ARGV[6])
return 1
