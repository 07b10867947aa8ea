/* Stands in for Redis. It runs Tyr's own scripts, though on Lua 5.4, and loses nothing that it has written. */
#include "tests/sim/sim.h"

#include "wire/endian.h"

#include <lua5.4/lauxlib.h>
#include <lua5.4/lua.h>
#include <lua5.4/lualib.h>

enum {
    PACKED_FALSE = 0xC2,
    PACKED_NUMBER = 0xCE,
    PACKED_HEAD_BYTES = 5,
    MOST_SCRIPTS = 16,
};

static const char commands[] =
#include "tests/sim/commands.lua.h"
    ;

typedef struct subscription {
    end *connection;
    struct subscription *next;
    char channel[];
} subscription;

static ty_loop *loop;
static lua_State *lua; /* the scripts are at the bottom of its stack */
static const char *scripts[MOST_SCRIPTS];
static subscription *subscriptions;
static const end *caller;

/* Pops it. */
static void write_value(ty_buf *out)
{
    size_t size;
    if (lua_type(lua, -1) == LUA_TNUMBER) {
        ty_resp_write_head(out, ':', lua_tointeger(lua, -1));
    } else if (lua_type(lua, -1) == LUA_TSTRING) {
        const char *bytes = lua_tolstring(lua, -1, &size);
        ty_resp_write_string(out, bytes, size);
    } else if (lua_istable(lua, -1)) {
        ty_resp_write_head(out, '*', size = lua_rawlen(lua, -1));
        for (size_t i = 1; i <= size; i++) {
            lua_rawgeti(lua, -1, (lua_Integer)i);
            write_value(out);
        }
    } else {
        ty_resp_write_head(out, '_', 0);
    }
    lua_pop(lua, 1);
}

/* `message` is NULL for a new subscription. */
static void tell(const subscription *to, const char *message, size_t size_bytes)
{
    ty_buf out = {0};
    ty_resp_write_head(&out, '>', 2);
    ty_resp_write_string(&out, to->channel, strlen(to->channel));
    if (message)
        ty_resp_write_string(&out, message, size_bytes);
    else
        ty_resp_write_head(&out, '_', 0);
    end_send(to->connection, ty_buf_bytes(&out), ty_buf_size(&out));
    ty_buf_release(&out);
}

static void subscribe(end *connection, const redisReply *channel)
{
    subscription *added = ty_heap_zeroed(1, sizeof *added + channel->len + 1);
    *added = (subscription){connection, subscriptions};
    memcpy(added->channel, channel->str, channel->len);
    tell(subscriptions = added, NULL, 0);
}

static int publish(lua_State *state)
{
    size_t size_bytes;
    const char *channel = lua_tostring(state, 1), *message = lua_tolstring(state, 2, &size_bytes);
    int hearers = 0;
    for (const subscription *each = subscriptions; each; each = each->next) {
        if (!each->connection->is_closed && strcmp(each->channel, channel) == 0) {
            tell(each, message, size_bytes);
            hearers++;
        }
    }
    lua_pushinteger(state, hearers);
    return 1;
}

static int give_time(lua_State *state)
{
    lua_pushinteger(state, (lua_Integer)ty_clock_wall_ms());
    return 1;
}

static int note_write(lua_State *state)
{
    audit_write(lua_tostring(state, 1) + strlen("record:"), lua_tostring(state, 2), caller->peer->loop);
    faults_note_write(host_of(caller->peer->loop));
    return 0;
}

/* Of MessagePack, only what store/redis_batch.c writes: an array of false, numbers and strings. */
static int unpack_array(lua_State *state)
{
    const uint8_t *at = (const uint8_t *)lua_tostring(state, 1);
    int count = (int)ty_be32_read(at + 1);
    lua_createtable(state, count, 0);
    at += PACKED_HEAD_BYTES;
    for (int i = 1; i <= count; i++) {
        if (*at == PACKED_FALSE) {
            lua_pushboolean(state, false);
            at++;
        } else if (*at == PACKED_NUMBER) {
            lua_pushinteger(state, ty_be32_read(at + 1));
            at += PACKED_HEAD_BYTES;
        } else {
            lua_pushlstring(state, (const char *)at + PACKED_HEAD_BYTES, ty_be32_read(at + 1));
            at += PACKED_HEAD_BYTES + ty_be32_read(at + 1);
        }
        lua_rawseti(state, -2, i);
    }
    return 1;
}

static void require(int status)
{
    if (status != LUA_OK)
        sim_fail("a script fails: %s", lua_tostring(lua, -1));
}

unsigned server_number_script(const char *source)
{
    unsigned index = 0;
    while (scripts[index] && scripts[index] != source)
        TY_ASSERT(++index < MOST_SCRIPTS);
    if (!scripts[index]) {
        char *text = ty_heap_format("local ARGV = ... -- %s", scripts[index] = source);
        require(luaL_loadstring(lua, text));
        free(text);
    }
    return SERVER_FIRST_SCRIPT + index;
}

static void on_request(end *from, const uint8_t *bytes, size_t size_bytes)
{
    if (!size_bytes) {
        end_close(from);
        return;
    }
    const uint8_t *what = bytes + size_bytes - 1;
    ty_arena arena = {0};
    ty_buf out = {0};
    if (*what == SERVER_PING) {
        ty_resp_write_head(&out, '_', 0);
    } else if (*what == SERVER_SUBSCRIBE) {
        subscribe(from, redis_parse(&bytes, &arena));
    } else {
        lua_pushvalue(lua, 1 + *what - SERVER_FIRST_SCRIPT);
        lua_createtable(lua, 8, 0);
        for (int i = 1; bytes < what; i++) {
            const redisReply *argument = redis_parse(&bytes, &arena);
            lua_pushlstring(lua, argument->str, argument->len);
            lua_rawseti(lua, -2, i);
        }
        caller = from;
        require(lua_pcall(lua, 1, 1, 0));
        write_value(&out);
    }
    end_send(from, ty_buf_bytes(&out), ty_buf_size(&out));
    ty_buf_release(&out);
    ty_arena_release(&arena);
}

end *server_connect(ty_loop *from)
{
    end *near = network_connect(from, loop);
    near->peer->received = on_request;
    return near;
}

sim_host *server_host(void)
{
    return host_of(loop);
}

/* On this program's heap, which is copied. */
static void *resize(void *data, void *memory, size_t had_bytes, size_t size_bytes)
{
    (void)data;
    (void)had_bytes;
    if (size_bytes)
        return realloc(memory, size_bytes);
    free(memory);
    return NULL;
}

void server_start(void)
{
    loop = host_add_loop(host_create("redis", SERVER_PLACE), 0);
    lua = lua_newstate(resize, NULL);
    luaL_openlibs(lua);
    luaL_checkstack(lua, 2 * MOST_SCRIPTS, NULL);
    require(luaL_loadstring(lua, commands));
    lua_pushcfunction(lua, give_time);
    lua_pushcfunction(lua, publish);
    lua_pushcfunction(lua, note_write);
    lua_pushcfunction(lua, unpack_array);
    require(lua_pcall(lua, 4, 1, 0));
    lua_setfield(lua, LUA_REGISTRYINDEX, "data");
}

void server_collect_garbage(void)
{
    lua_gc(lua, LUA_GCCOLLECT);
    lua_gc(lua, LUA_GCSTOP);
}

/* Pushes two values, of which the second is the key's. */
static bool look_up(const char *kind, const char *key)
{
    lua_getfield(lua, LUA_REGISTRYINDEX, "data");
    lua_pushfstring(lua, "%s:%s", kind, key);
    return lua_rawget(lua, -2) != LUA_TNIL;
}

ty_bytes server_part(const char *key, uint32_t id)
{
    int top = lua_gettop(lua);
    ty_bytes part = {0};
    char field[24] = "";
    if (look_up("record", key) && lua_getfield(lua, -1, field + 23 - ty_digits_write_before(id, field + 23)))
        part.bytes = (const uint8_t *)lua_tolstring(lua, -1, &part.size_bytes);
    lua_settop(lua, top);
    return part;
}

bool server_has_inbox(const char *key)
{
    bool exists = look_up("inbox", key);
    lua_pop(lua, 2);
    return exists;
}
