#!lua flags=allow-oom
-- throttle:HASH   hash: attempts, and open_at (when the next may be made, in milliseconds)
-- The arguments are an operation and then, for each throttle, its hash, its free attempts and its longest wait.
local FORGET_S = 900
local time = redis.call('TIME')
local now_ms, wait_ms = time[1] * 1000 + math.floor(time[2] / 1000), 0

for at = 2, #ARGV, 3 do
  local key = KEYS[1] .. 'throttle:' .. ARGV[at]
  if ARGV[1] == 'clear' then
    redis.call('DEL', key)
  elseif ARGV[1] == 'refund' and redis.call('EXISTS', key) == 1 then
    if redis.call('HINCRBY', key, 'attempts', -1) < tonumber(ARGV[at + 1]) then redis.call('HDEL', key, 'open_at') end
  end
  wait_ms = math.max(wait_ms, (redis.call('HGET', key, 'open_at') or 0) - now_ms)
end
if ARGV[1] ~= 'attempt' or wait_ms > 0 then return wait_ms end

for at = 2, #ARGV, 3 do
  local key, longest_s = KEYS[1] .. 'throttle:' .. ARGV[at], tonumber(ARGV[at + 2])
  local past_free = redis.call('HINCRBY', key, 'attempts', 1) - ARGV[at + 1]
  if past_free >= 0 then
    redis.call('HSET', key, 'open_at', now_ms + 1000 * math.min(2 ^ math.min(past_free, 32), longest_s))
  end
  redis.call('EXPIRE', key, longest_s + FORGET_S)
end
return 0
