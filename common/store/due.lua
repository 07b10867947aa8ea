#!lua flags=allow-oom
-- See commit.lua for the keys.
local wake, now, again, most = KEYS[1] .. 'wake', ARGV[1], ARGV[2], ARGV[3]
local keys = redis.call('ZRANGE', wake, '-inf', now, 'BYSCORE', 'LIMIT', 0, most)
for _, key in ipairs(keys) do redis.call('ZADD', wake, again, key) end
return keys
