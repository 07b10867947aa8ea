/* Lua data files: `return { {id = 1, name = "Gold"}, … }`. A file gets no library at all, so it cannot reach the
 * system, catch the error that stops it, or spend its time where the hook does not run. */
#include "table/rows.h"

#include "base/memory.h"
#include "wire/field.h"
#include "wire/text.h"

#include <lua5.4/lauxlib.h>
#include <lua5.4/lua.h>
#include <math.h>
#include <time.h>

enum {
    BASE_MEMORY_BYTES = 64 << 20,
    MEMORY_PER_FILE_BYTE = 32,
    BASE_TIME_MS = 1000,
    FILE_BYTES_PER_MS = 1024,
    INSTRUCTIONS_PER_CHECK = 100, /* few, because one of them may copy a long string */
    SOURCE_BYTES_PER_CHECK = 1024,
    MAX_NESTING = 32,
};

typedef struct script {
    ty_rows *rows;
    const char *text; /* what the compiler has not had yet */
    ty_error *error;
    ty_status status;
    size_t limit_bytes, lua_bytes;
    size_t read_bytes; /* a table or a string that is used many times costs Lua once, but the rows each time */
    uint64_t limit_ms, deadline_ms;
    size_t row;
    ty_arena scratch; /* of the row that is being read */
} script;

/* The sandbox. */

static script *script_of(lua_State *lua)
{
    void *own;
    lua_getallocf(lua, &own);
    return own;
}

static void *allocate(void *data, void *memory, size_t old_bytes, size_t new_bytes)
{
    script *own = data;
    size_t others_bytes = own->lua_bytes - (memory ? old_bytes : 0);
    if (new_bytes > own->limit_bytes - others_bytes)
        return NULL;
    own->lua_bytes = others_bytes + new_bytes;
    if (new_bytes)
        return ty_heap_resize(memory, new_bytes, 1);
    free(memory);
    return NULL;
}

/* Processor time, so that a busy machine does not fail a good file. */
static uint64_t spent_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

static void check_time(lua_State *lua, lua_Debug *where)
{
    const script *own = script_of(lua);
    if (spent_ms() <= own->deadline_ms)
        return;
    lua_getinfo(lua, "l", where);
    lua_pushfstring(lua, ":%d: still runs after its limit of %d ms", where->currentline, (int)own->limit_ms);
    lua_error(lua);
}

/* No hook runs in the compiler, and a long chain of `or` or `elseif` costs it quadratic time. */
static const char *feed_compiler(lua_State *lua, void *data, size_t *size_bytes)
{
    script *own = data;
    if (spent_ms() > own->deadline_ms)
        luaL_error(lua, "still compiles after its limit of %d ms", (int)own->limit_ms);
    *size_bytes = strnlen(own->text, SOURCE_BYTES_PER_CHECK);
    own->text += *size_bytes;
    return own->text - *size_bytes;
}

/* Else `kind = WEAPON`, without its quotes, would silently be nil. */
static int refuse_undefined(lua_State *lua)
{
    return luaL_error(lua, "%s is not defined; text needs quotes, and a table's file has no libraries",
                      luaL_tolstring(lua, 2, NULL));
}

/* Values. Each function reads what is on top of Lua's stack, and leaves it there. */

static ty_status read_value(lua_State *lua, const ProtobufCFieldDescriptor *field, bool is_element, ty_value *value,
                            unsigned depth);

static ty_status spend(script *own, size_t size_bytes, const ty_value *value)
{
    own->read_bytes += size_bytes;
    if (own->read_bytes <= own->limit_bytes)
        return TY_OK;
    return ty_value_refuse(value, own->error, "the rows are past this file's limit of %zu MiB", own->limit_bytes >> 20);
}

/* Of a string or an integer, whose slot then holds a string. */
static ty_status read_text(lua_State *lua, const ty_value *place, const char **text)
{
    script *own = script_of(lua);
    size_t size_bytes;
    const char *bytes = lua_tolstring(lua, -1, &size_bytes);
    TY_TRY(spend(own, size_bytes, place));
    if (!ty_text_is_valid(bytes, size_bytes))
        return ty_value_refuse(place, own->error, "has an escape that is a NUL, or is not UTF-8");
    *text = ty_arena_copy(&own->scratch, bytes, size_bytes);
    return TY_OK;
}

static bool is_text(lua_State *lua, int index)
{
    return lua_type(lua, index) == LUA_TSTRING || lua_isinteger(lua, index);
}

static bool is_list(lua_State *lua)
{
    if (!lua_istable(lua, -1))
        return false;
    lua_Unsigned length = lua_rawlen(lua, -1), count = 0;
    for (lua_pushnil(lua); lua_next(lua, -2); lua_pop(lua, 1), count++) {
        if (!lua_isinteger(lua, -2) || (lua_Unsigned)lua_tointeger(lua, -2) - 1 >= length) {
            lua_pop(lua, 2);
            return false;
        }
    }
    return count == length;
}

static ty_status read_list(lua_State *lua, const ProtobufCFieldDescriptor *field, ty_value *list, unsigned depth)
{
    script *own = script_of(lua);
    if (!is_list(lua))
        return ty_value_refuse(list, own->error, "expected a list such as {1, 2}, with no keys and no nil");
    list->kind = TY_VALUE_LIST;
    for (lua_Integer i = 1; lua_rawgeti(lua, -1, i) != LUA_TNIL; i++, lua_pop(lua, 1))
        TY_TRY(read_value(lua, field, true, ty_value_add(&own->scratch, list, NULL, TY_VALUE_NULL), depth));
    lua_pop(lua, 1);
    return TY_OK;
}

static int compare_names(const void *left, const void *right)
{
    return strcmp((*(ty_value *const *)left)->name, (*(ty_value *const *)right)->name);
}

/* Lua's order differs from run to run, and every process must have the same rows. */
static void sort_by_name(ty_value *map, ty_arena *arena)
{
    size_t count = 0;
    for (const ty_value *item = map->first; item; item = item->next)
        count++;
    ty_value **items = ty_arena_zeroed(arena, count + 1, sizeof(ty_value *)), **slot = items;
    for (ty_value *item = map->first; item; item = item->next)
        *slot++ = item;
    qsort(items, count, sizeof(ty_value *), compare_names);
    map->first = items[0];
    for (size_t i = 0; i < count; i++)
        (map->last = items[i])->next = items[i + 1];
}

/* A message of `type` or, with `is_map`, the entries of a map. */
static ty_status read_named(lua_State *lua, const ProtobufCMessageDescriptor *type, bool is_map, ty_value *map,
                            unsigned depth)
{
    script *own = script_of(lua);
    map->kind = TY_VALUE_MAP;
    for (lua_pushnil(lua); lua_next(lua, -2); lua_pop(lua, 1)) {
        if (is_map ? !is_text(lua, -2) : lua_type(lua, -2) != LUA_TSTRING)
            return ty_value_refuse(map, own->error, "expected a name for each value, as in {name = 1}");
        const char *name = "";
        lua_pushvalue(lua, -2);
        TY_TRY(read_text(lua, map, &name));
        lua_pop(lua, 1);
        const ProtobufCFieldDescriptor *field = is_map ? &type->fields[1] : ty_table_column(type, name);
        if (field) {
            ty_value *item = ty_value_add(&own->scratch, map, is_map ? name : field->name, TY_VALUE_NULL);
            TY_TRY(read_value(lua, field, false, item, depth));
        } else {
            ty_rows_skip(own->rows, name);
            TY_TRY(spend(own, 1, map));
        }
    }
    sort_by_name(map, &own->scratch);
    return TY_OK;
}

static ty_status read_value(lua_State *lua, const ProtobufCFieldDescriptor *field, bool is_element, ty_value *value,
                            unsigned depth)
{
    script *own = script_of(lua);
    bool is_map = ty_field_is_map(field), is_message = field->type == PROTOBUF_C_TYPE_MESSAGE;
    TY_TRY(
        spend(own, is_message ? ((const ProtobufCMessageDescriptor *)field->descriptor)->sizeof_message : 16, value));
    if (depth == MAX_NESTING)
        return ty_value_refuse(value, own->error, "nests deeper than %d levels, or holds itself", MAX_NESTING);
    if (field->label == PROTOBUF_C_LABEL_REPEATED && !is_map && !is_element)
        return read_list(lua, field, value, depth + 1);
    if (lua_istable(lua, -1) && is_message)
        return read_named(lua, field->descriptor, is_map, value, depth + 1);
    if (is_text(lua, -1)) {
        value->kind = TY_VALUE_TEXT;
        return read_text(lua, value, &value->text);
    }
    if (lua_isboolean(lua, -1)) {
        value->kind = TY_VALUE_BOOLEAN;
        value->boolean = lua_toboolean(lua, -1);
    } else if (lua_isnumber(lua, -1) && !isnan(lua_tonumber(lua, -1))) {
        value->kind = TY_VALUE_REAL;
        value->real = lua_tonumber(lua, -1);
    } else {
        return ty_value_refuse(value, own->error, "cannot be a %s",
                               lua_isnumber(lua, -1) ? "NaN" : luaL_typename(lua, -1));
    }
    return TY_OK;
}

/* Rows. */

static ty_status read_row(lua_State *lua, script *own)
{
    ty_rows *rows = own->rows;
    if (!lua_istable(lua, -1))
        return ty_rows_refuse(rows, own->row, NULL, own->error, "expected a row such as {%s = 1}", rows->key->name);
    ty_value row = {0};
    if (read_named(lua, rows->table->row, false, &row, 0) == TY_OK)
        return ty_rows_add(rows, &row, own->row, own->error);
    return ty_rows_refuse(rows, own->row, NULL, own->error, "%s", own->error->message);
}

/* Lua drops all but the last value under one key without a word, so only a list lets a duplicate be seen. */
static ty_status read_rows(lua_State *lua, script *own)
{
    if (!is_list(lua))
        return ty_fail(own->error, TY_INVALID_ARGUMENT,
                       "%s: must return a list of rows, with no keys and no nil: return { {%s = 1}, {%s = 2} }",
                       own->rows->path, own->rows->key->name, own->rows->key->name);
    for (own->row = 1; lua_rawgeti(lua, -1, (lua_Integer)own->row) != LUA_TNIL; own->row++, lua_pop(lua, 1)) {
        TY_TRY(read_row(lua, own));
        ty_arena_release(&own->scratch);
    }
    return TY_OK;
}

/* All that touches Lua runs in here, where running out of memory is an error and not a panic. */
static int run(lua_State *lua)
{
    script *own = script_of(lua);
    luaL_checkstack(lua, 4 * MAX_NESTING, NULL);
    lua_pushglobaltable(lua);
    lua_newtable(lua);
    lua_pushcfunction(lua, refuse_undefined);
    lua_setfield(lua, -2, "__index");
    lua_setmetatable(lua, -2);
    own->deadline_ms = spent_ms() + own->limit_ms;
    /* With no name, Lua's messages start with ":LINE:", and the path is not cut short. */
    if (lua_load(lua, feed_compiler, own, "=", "t") != LUA_OK)
        return lua_error(lua);
    lua_sethook(lua, check_time, LUA_MASKCOUNT, INSTRUCTIONS_PER_CHECK);
    lua_call(lua, 0, 1);
    own->status = read_rows(lua, own);
    return 0;
}

ty_status ty_table_read_lua(ty_rows *rows, const char *text, ty_error *error)
{
    script own = {.rows = rows,
                  .text = text,
                  .error = error,
                  .limit_bytes = BASE_MEMORY_BYTES + MEMORY_PER_FILE_BYTE * strlen(text),
                  .limit_ms = BASE_TIME_MS + strlen(text) / FILE_BYTES_PER_MS};
    lua_State *lua = lua_newstate(allocate, &own);
    TY_ASSERT(lua);
    lua_pushcfunction(lua, run);
    int result = lua_pcall(lua, 0, 0, 0);
    if (result == LUA_ERRMEM) {
        own.status = ty_fail(error, TY_INVALID_ARGUMENT, "%s: needs more than its limit of %zu MiB of memory",
                             rows->path, own.limit_bytes >> 20);
    } else if (result != LUA_OK) {
        const char *problem = lua_tostring(lua, -1);
        own.status = ty_fail(error, TY_INVALID_ARGUMENT, "%s%s%s", rows->path, *problem == ':' ? "" : ": ", problem);
        ty_text_mend(error->message);
    }
    lua_close(lua);
    ty_arena_release(&own.scratch);
    return own.status;
}
