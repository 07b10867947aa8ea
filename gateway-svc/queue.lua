#!lua flags=allow-oom
-- The places of a cluster with a capacity, and the queue for them. The capacity and the queue's length bound it, so it
-- runs in a full Redis too.
--   queue:order    sorted set: user by 0 if it has a place, else by its turn
--   queue:leases   sorted set: user by the time at which it is forgotten
--   queue          hash: turn (the last one given), clock, pulse (the real time when the clock was last read)
local state, order, leases = KEYS[1] .. 'queue', KEYS[1] .. 'queue:order', KEYS[1] .. 'queue:leases'
local MOST_EXPIRIES = 1000

-- Every gateway calls each second, and four times in a lease. A longer gap was Redis's own absence, which must not
-- cost anybody a place.
local lease_ms = tonumber(ARGV[2])
local longest_step_ms = math.min(1000, math.ceil(lease_ms / 4))
local time = redis.call('TIME')
local real_ms = time[1] * 1000 + math.floor(time[2] / 1000)
local step_ms = real_ms - (redis.call('HGET', state, 'pulse') or real_ms)
local now_ms = redis.call('HINCRBY', state, 'clock', math.max(0, math.min(step_ms, longest_step_ms)))
redis.call('HSET', state, 'pulse', real_ms)
local until_ms = now_ms + lease_ms

local ops = {}

function ops.release(...)
  redis.call('ZREM', order, ...)
  return redis.call('ZREM', leases, ...)
end

function ops.hold(...)
  for _, user in ipairs({...}) do
    redis.call('ZADD', order, 0, user)
    redis.call('ZADD', leases, until_ms, user)
  end
  return 0
end

-- Gives 0 for a place, a position from 1, or -1 if the queue is full. A free place is kept for whose turn it is.
function ops.ask(user, capacity, length)
  local front = math.max(tonumber(capacity), redis.call('ZCOUNT', order, 0, 0))
  local rank = redis.call('ZRANK', order, user)
  if not rank then
    rank = redis.call('ZCARD', order)
    if rank >= front + length then return -1 end
    redis.call('ZADD', order, redis.call('HINCRBY', state, 'turn', 1), user)
  end
  if rank < front then return ops.hold(user) end
  redis.call('ZADD', leases, until_ms, user)
  return rank - front + 1
end

local expired = redis.call('ZRANGE', leases, '-inf', now_ms, 'BYSCORE', 'LIMIT', 0, MOST_EXPIRIES)
if #expired > 0 then ops.release(unpack(expired)) end
return ops[ARGV[1]](unpack(ARGV, 3))
