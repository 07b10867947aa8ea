#!lua flags=allow-oom
-- Discovery and leases. It runs in a full Redis too, or every lease would end there.
--   members   hash: process id -> link.Member         leases   sorted set: process id by the time it expires
--   names     hash: process id -> name                offers   hash: process id -> "threads versions kind kind ", or "-" if it is cut off
--   faults    sorted set: fault records by the time they expire
--   cluster   hash: version (of members and faults), pulse (the last renewal by anyone), turn (of the deal)
local prefix = KEYS[1]
local members, leases, names, offers = prefix .. 'members', prefix .. 'leases', prefix .. 'names', prefix .. 'offers'
local faults, cluster = prefix .. 'faults', prefix .. 'cluster'
local time = redis.call('TIME')
local now_ms = time[1] * 1000 + math.floor(time[2] / 1000)

local function announce()
  local version = math.max(time[1] * 1000000 + time[2], (redis.call('HGET', cluster, 'version') or 0) + 1)
  redis.call('HSET', cluster, 'version', string.format('%d', version))
  redis.call('PUBLISH', members, 'changed')
end

local function remove(id)
  redis.call('ZREM', leases, id)
  redis.call('HDEL', names, id)
  redis.call('HDEL', offers, id)
  return redis.call('HDEL', members, id) == 1
end

local ops = {}

function ops.renew(id, member, name, offer, lease_ms, known_version)
  lease_ms = tonumber(lease_ms)
  local changed = false
  -- If nobody has renewed for a while, it was Redis that was away: everyone gets a whole lease to come back.
  if now_ms - (redis.call('HGET', cluster, 'pulse') or now_ms) > lease_ms / 2 then
    for _, other in ipairs(redis.call('ZRANGE', leases, 0, -1)) do
      redis.call('ZADD', leases, 'GT', now_ms + lease_ms, other)
    end
  end
  redis.call('HSET', cluster, 'pulse', now_ms)
  -- A process that starts under a listed name is that one's successor.
  if known_version == '0' then
    local listed = redis.call('HGETALL', names)
    for i = 1, #listed, 2 do
      if listed[i + 1] == name and listed[i] ~= id then changed = remove(listed[i]) end
    end
  end
  local before = redis.call('HGET', members, id)
  if before ~= member then
    redis.call('HSET', members, id, member)
    redis.call('HSET', names, id, name)
    if offer == '' then redis.call('HDEL', offers, id) else redis.call('HSET', offers, id, offer) end
    changed = true
  end
  redis.call('ZADD', leases, now_ms + lease_ms, id)
  for _, expired in ipairs(redis.call('ZRANGE', leases, '-inf', now_ms, 'BYSCORE')) do
    changed = remove(expired) or changed
  end
  if redis.call('ZREMRANGEBYSCORE', faults, '-inf', now_ms) > 0 or changed then announce() end
  local version, was_listed = redis.call('HGET', cluster, 'version'), before and 1 or 0
  if version == known_version then return {was_listed, version} end
  return {was_listed, version, redis.call('HVALS', members), redis.call('ZRANGE', faults, 0, -1)}
end

function ops.remove(id)
  if remove(id) then announce() end
  return 0
end

function ops.fault(lifetime_ms, record)
  redis.call('ZADD', faults, now_ms + lifetime_ms, record)
  redis.call('ZREMRANGEBYRANK', faults, 0, -257)
  announce()
  return 0
end

function ops.pardon()
  if redis.call('DEL', faults) == 1 then announce() end
  return 0
end

return ops[ARGV[1]](unpack(ARGV, 2))
