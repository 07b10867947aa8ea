-- The commands of Redis that Tyr's scripts use, as far as they use them. Keys have no prefix, and only SET's expire.
-- server.c gives the functions below. No answer may depend on the order of `pairs`, which differs between runs.
local now_ms, publish, written, unpack_array = ...
local data, expiries, none, commands = {}, {}, {}, {}
unpack = table.unpack

local function made(key)
  data[key] = data[key] or {}
  return data[key]
end

local function remove(key, name)
  local from = data[key]
  if not (from and from[name]) then return 0 end
  from[name] = nil
  if not next(from) then data[key] = nil end
  return 1
end

local function is_record(key)
  return string.find(key, '^record:')
end

function commands.TIME()
  local ms = now_ms()
  return {ms // 1000, ms % 1000 * 1000}
end

commands.PUBLISH = publish
function commands.EXPIRE() return 1 end
function commands.EXISTS(key) return data[key] and 1 or 0 end

function commands.RENAME(key, to)
  data[to], data[key] = data[key], nil
end

function commands.DEL(key, ...)
  if not key then return 0 end
  local existed = commands.EXISTS(key)
  data[key] = nil
  if existed == 1 and is_record(key) then written(key) end
  return existed + commands.DEL(...)
end

-- Strings.

function commands.STRLEN(key) return #(data[key] or '') end

function commands.APPEND(key, more)
  data[key] = (data[key] or '') .. more
  return #data[key]
end

function commands.SET(key, value, if_new, _, lifetime_ms)
  if if_new and data[key] and expiries[key] > now_ms() then return false end
  data[key], expiries[key] = value, lifetime_ms and now_ms() + lifetime_ms
  return 'OK'
end

-- Hashes.

function commands.HGET(key, field) return (data[key] or none)[field] or false end
function commands.HEXISTS(key, field) return commands.HGET(key, field) and 1 or 0 end
commands.HDEL = remove

local function set_fields(hash, field, value, ...)
  if not field then return end
  hash[field] = value .. ''
  return set_fields(hash, ...)
end

function commands.HSET(key, field, value, ...)
  set_fields(made(key), field, value, ...)
  if field == 'version' and is_record(key) then written(key, value) end
  return 1
end

function commands.HINCRBY(key, field, step)
  local sum = (commands.HGET(key, field) or 0) + step
  commands.HSET(key, field, sum)
  return sum
end

function commands.HMGET(key, ...)
  local values = {...}
  for i, field in ipairs(values) do values[i] = commands.HGET(key, field) end
  return values
end

local function sorted_fields(key)
  local fields = {}
  for field in pairs(data[key] or none) do fields[#fields + 1] = field end
  table.sort(fields)
  return fields
end

function commands.HVALS(key) return commands.HMGET(key, unpack(sorted_fields(key))) end

function commands.HGETALL(key)
  local all = {}
  for i, field in ipairs(sorted_fields(key)) do all[2 * i - 1], all[2 * i] = field, data[key][field] end
  return all
end

-- Lists.

local function slice(list, first, last)
  return table.move(list, first + 1, last < 0 and #list or math.min(last + 1, #list), 1, {})
end

function commands.LLEN(key) return #(data[key] or none) end
function commands.LINDEX(key, index) return (data[key] or none)[index + 1] or false end
function commands.LRANGE(key, first, last) return slice(data[key] or none, first, last) end
function commands.RPUSH(key, value) table.insert(made(key), value) end

function commands.LTRIM(key, first, last)
  local kept = commands.LRANGE(key, first, last)
  data[key] = kept[1] and kept
end

-- Sorted sets. A range starts at the lowest score.

commands.ZREM = remove
function commands.ZCARD(key) return #sorted_fields(key) end

function commands.ZADD(key, score, member, more)
  local set = made(key)
  if score == 'GT' then
    set[more] = math.max(set[more] or member, member)
  else
    set[member] = tonumber(score)
  end
end

function commands.ZRANGE(key, _, highest, by_score, _, _, most)
  local set, found = data[key] or none, {}
  highest = by_score and tonumber(highest) or math.huge
  for member, score in pairs(set) do
    if score <= highest then found[#found + 1] = member end
  end
  if not found[1] then return found end
  table.sort(found, function(a, b) return set[a] < set[b] or set[a] == set[b] and a < b end)
  return most and slice(found, 0, most - 1) or found
end

function commands.ZREMRANGEBYSCORE(key, lowest, highest)
  local found = commands.ZRANGE(key, lowest, highest, true)
  for _, member in ipairs(found) do remove(key, member) end
  return #found
end

local function call(name, ...)
  return commands[name](...)
end

redis = {call = call, pcall = call}
cmsgpack = {unpack = unpack_array}
KEYS = {''}

return data
