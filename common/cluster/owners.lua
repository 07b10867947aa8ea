#!lua flags=allow-oom
-- Who runs which entity. members.lua has the other keys.
--   owners   hash: entity key -> "process thread", with " w" if it is weighed; or "@" and the key of its host
--   loads    hash: "process thread" -> how many weighed entities it has
--   shedding:PROCESS   set for a moment, so that the threads of a process give up one entity at a time
local prefix = KEYS[1]
local members, offers, cluster = prefix .. 'members', prefix .. 'offers', prefix .. 'cluster'
local owners, loads = prefix .. 'owners', prefix .. 'loads'
local SHEDDING_MS = 5000

local function parse(owner)
  return string.match(owner or '', '^(%d+) (%d+)')
end

local function is_gone(id)
  return redis.call('HEXISTS', members, id) == 0 or redis.call('HGET', offers, id) == '-'
end

-- The serving processes that have the key's kind and the newest states, in a fixed order.
local function candidates(key)
  local kind, offered, found = ' ' .. string.match(key, '[^:]*') .. ' ', redis.call('HGETALL', offers), {}
  local newest = 0
  for i = 1, #offered, 2 do
    local threads, versions, kinds = string.match(offered[i + 1], '(%d+) (%d+)(.*)')
    if kinds and string.find(kinds, kind, 1, true) and tonumber(versions) >= newest then
      if tonumber(versions) > newest then newest, found = tonumber(versions), {} end
      found[#found + 1] = {id = offered[i], threads = tonumber(threads)}
    end
  end
  table.sort(found, function(a, b) return a.id < b.id end)
  return found
end

-- The process that has the least per thread after one more, and its thread with the least.
local function lightest(found)
  local best
  for _, each in ipairs(found) do
    local least
    each.load = 0
    for thread = 0, each.threads - 1 do
      local load = tonumber(redis.call('HGET', loads, each.id .. ' ' .. thread) or 0)
      each.load = each.load + load
      if not least or load < least then least, each.thread = load, thread end
    end
    each.with_one_more = (each.load + 1) / each.threads
    if not best or each.with_one_more < best.with_one_more then best = each end
  end
  return best
end

local function in_turn(found, turn)
  local chosen = found[turn % #found + 1]
  chosen.thread = math.floor(turn / #found) % chosen.threads
  return chosen
end

local function set_owner(key, owner)
  local before = string.match(redis.call('HGET', owners, key) or '', '(.*) w$')
  if before and redis.call('HINCRBY', loads, before, -1) <= 0 then redis.call('HDEL', loads, before) end
  if not owner then return redis.call('HDEL', owners, key) end
  local after = string.match(owner, '(.*) w$')
  if after then redis.call('HINCRBY', loads, after, 1) end
  return redis.call('HSET', owners, key, owner)
end

local ops = {}

-- Without `deals`, whoever is on record stays so, and the answer says whether that one is cut off.
function ops.locate(key, deals, weighed, guest)
  local id, thread = parse(redis.call('HGET', owners, key))
  if not id or (deals == '1' and is_gone(id)) then
    local found = candidates(key)
    if #found == 0 then return {} end
    local chosen = weighed == '1' and lightest(found) or in_turn(found, redis.call('HINCRBY', cluster, 'turn', 1) - 1)
    id, thread = chosen.id, chosen.thread
    set_owner(key, id .. ' ' .. thread .. (weighed == '1' and ' w' or ''))
  end
  if guest ~= '' and redis.call('HGET', owners, guest) ~= '@' .. key then set_owner(guest, '@' .. key) end
  return {id, thread, redis.call('HGET', cluster, 'version'), redis.call('ZRANGE', prefix .. 'faults', 0, -1),
          redis.call('HGET', offers, id) == '-' and 1 or 0}
end

function ops.release(key, id, thread, host, heir)
  local owner = redis.call('HGET', owners, key) or ''
  local weight = string.match(owner, ' w$') or ''
  if owner ~= (host ~= '' and '@' .. host or id .. ' ' .. thread .. weight) then return 0 end
  if weight ~= '' then redis.call('DEL', prefix .. 'shedding:' .. id) end
  for _, each in ipairs(heir ~= '0' and candidates(key) or {}) do
    if each.id == heir then return set_owner(key, heir .. ' ' .. lightest({each}).thread .. weight) end
  end
  return set_owner(key, nil)
end

function ops.shed(key, id)
  local found = candidates(key)
  local best = lightest(found)
  for _, each in ipairs(found) do
    if each.id == id and best.with_one_more < each.load / each.threads then
      return redis.call('SET', prefix .. 'shedding:' .. id, '', 'NX', 'PX', SHEDDING_MS) and best.id or 0
    end
  end
  return 0
end

function ops.outdone(key, id)
  local found = candidates(key)
  for _, each in ipairs(found) do
    if each.id == id then return 0 end
  end
  return math.min(#found, 1)
end

-- A letter to an entity with no owner goes to any thread of its kind, which reads its record and then locates it.
function ops.send(key, letter, turn)
  local owner = redis.call('HGET', owners, key) or ''
  local id, thread = parse(string.sub(owner, 1, 1) == '@' and redis.call('HGET', owners, string.sub(owner, 2)) or owner)
  if not id or is_gone(id) then
    local found = candidates(key)
    if #found == 0 then return 0 end
    local chosen = in_turn(found, tonumber(turn))
    id, thread = chosen.id, chosen.thread
  end
  return redis.call('PUBLISH', prefix .. 'post:' .. id .. ':' .. thread, letter) > 0 and id or 0
end

function ops.mourn(channel, message, id)
  return redis.call('HEXISTS', members, id) == 0 and redis.call('PUBLISH', prefix .. channel, message) or 0
end

function ops.publish(channel, message)
  return redis.call('PUBLISH', prefix .. channel, message)
end

return ops[ARGV[1]](unpack(ARGV, 2))
