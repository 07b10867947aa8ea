#!lua flags=allow-oom
-- The audit trail. A full Redis is when operators act, so it is written there too.
--   audit   list: admin.Trail.Entry, the latest first
local audit = KEYS[1] .. 'audit'
local ops = {}

-- Puts `entry` in place of what was recorded of it before. It is safe to repeat.
function ops.record(before, entry, most)
  if redis.call('LPOS', audit, entry, 'MAXLEN', 1000) then return 0 end
  local at = redis.call('LPOS', audit, before, 'MAXLEN', 1000)
  if at then redis.call('LSET', audit, at, entry) else redis.call('LPUSH', audit, entry) end
  redis.call('LTRIM', audit, 0, most - 1)
  return 0
end

function ops.read(skip, count)
  return redis.call('LRANGE', audit, skip, skip + count - 1)
end

return ops[ARGV[1]](unpack(ARGV, 2))
