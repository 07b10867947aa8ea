#!lua flags=allow-oom
-- The session directory: one hash for each account that has a session, at session:USER. It runs in a full Redis too,
-- so that players can still resume.
--   token       its hash                     session     the attachment that it began with
--   attachment  grows with each login and resume; it is a time, so it keeps growing if Redis loses its data
--   gateway, channel   the connection that has it       idle, staff, role
--   renewed     the hash of the token that it was renewed from, or empty
--   since       the number of the latest Enter or Leave
--   left_role, left_stream, left_count   where the last Leave ended a stream
-- barred:USER is set for a moment after a ban, against logins that were already under way.
local prefix, key = KEYS[1], KEYS[1] .. 'session:' .. ARGV[2]
local barred = prefix .. 'barred:' .. ARGV[2]
local GONE, MOVED, CURRENT = 0, 1, 2

-- Gives the session to a connection, and tells the one that had it.
local function attach(gateway, channel, ttl_s, ends)
  local time = redis.call('TIME')
  local old = redis.call('HMGET', key, 'attachment', 'gateway', 'channel')
  local attachment = string.format('%d', math.max(time[1] * 1000000 + time[2], (old[1] or 0) + 1))
  if old[1] and (old[2] ~= gateway or old[3] ~= channel) then
    redis.call('PUBLISH', prefix .. 'gateway:' .. old[2], table.concat({old[3], ARGV[2], attachment, ends and 1 or 0}, ' '))
  end
  if ends then redis.call('DEL', key) end
  redis.call('HSET', key, 'attachment', attachment, 'gateway', gateway, 'channel', channel)
  redis.call('EXPIRE', key, ttl_s)
  return attachment
end

local function standing(session, attachment)
  local now = redis.call('HMGET', key, 'session', 'attachment')
  return now[1] ~= session and GONE or now[2] ~= attachment and MOVED or CURRENT
end

local ops = {}

function ops.open(gateway, channel, ttl_s, token, idle, staff, renewed)
  if redis.call('EXISTS', barred) == 1 then return {GONE} end
  if renewed ~= '' then
    local old = redis.call('HMGET', key, 'token', 'idle', 'renewed', 'staff')
    if (old[1] or old[3]) ~= renewed then return {GONE} end
    idle, staff = old[2], old[4] or '0'
  end
  local session = attach(gateway, channel, ttl_s, true)
  redis.call('HSET', key, 'token', token, 'session', session, 'idle', idle, 'staff', staff, 'renewed', renewed)
  return {CURRENT, session, session, idle, 0, 0, staff}
end

-- A client that has not seen the end of the stream that it left goes back in, to get its outcomes and leave again.
function ops.resume(gateway, channel, ttl_s, token, stream, received)
  local now = redis.call('HMGET', key, 'token', 'session', 'idle', 'role', 'left_role', 'left_stream', 'left_count', 'since',
    'staff')
  if now[1] ~= token then return {GONE} end
  local role = now[4] or '0'
  if role == '0' and now[6] == stream and now[7] ~= received then
    role = now[5]
    redis.call('HSET', key, 'role', role)
  end
  return {CURRENT, now[2], attach(gateway, channel, ttl_s, false), now[3], role, now[8] or 0, now[9] or 0}
end

function ops.update(session, attachment, ttl_s, ...)
  local answer = standing(session, attachment)
  if answer == CURRENT then
    if ... then redis.call('HSET', key, ...) end
    redis.call('EXPIRE', key, ttl_s)
  end
  return {answer}
end

-- The new token reached nobody. If it came from a Renew, the client has only the old one, and may renew that again.
function ops.abandon(session)
  if standing(session, session) ~= CURRENT then return {GONE} end
  if redis.call('HGET', key, 'renewed') == '' then redis.call('DEL', key) else redis.call('HDEL', key, 'token') end
  return {GONE}
end

function ops.look()
  local now = redis.call('HMGET', key, 'session', 'attachment', 'idle', 'role')
  return now[1] and {CURRENT, now[1], now[2], now[3], now[4] or 0} or {GONE}
end

function ops.expel()
  local old = redis.call('HMGET', key, 'attachment', 'gateway', 'channel')
  if not old[1] then return {GONE} end
  redis.call('DEL', key)
  redis.call('PUBLISH', prefix .. 'gateway:' .. old[2], string.format('%s %s %d 2', old[3], ARGV[2], old[1] + 1))
  return {CURRENT}
end

function ops.bar(ms)
  if ms == '0' then
    redis.call('DEL', barred)
    return {GONE}
  end
  redis.call('SET', barred, '', 'PX', ms)
  return ops.expel()
end

return ops[ARGV[1]](unpack(ARGV, 3))
